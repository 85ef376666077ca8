"""Python's two doors to the fuser: a decorator, and a back end for ``torch.compile``."""

import functools
import inspect
import operator
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, SupportsIndex, TypeVar, overload

import torch
from torch.compiler import is_dynamo_compiling

from tkops import _C, _torch_private
from tkops._explain import Explanation
from tkops._explain import explain as _explain

if TYPE_CHECKING:
    from torch.fx import GraphModule

P = ParamSpec("P")
M = TypeVar("M", bound=torch.nn.Module)
R_co = TypeVar("R_co", covariant=True)


class Fused(Protocol[P, R_co]):
    """What :func:`fuse` returns."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Explanation:
        """Call the function, and tell what was fused and where the chain split."""


def _in_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    call_fused = _C.call_fused

    def fused(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return function(*args, **kwargs)
        return call_fused(function, args, kwargs)

    return fused


def _fused_function(function: Callable[..., Any]) -> Callable[..., Any]:
    fused = functools.update_wrapper(_in_scope(function), function, updated=())
    vars(fused).update(
        explain=functools.partial(_explain, function), __prepare_scriptable__=lambda: function
    )
    return fused


_OWN_ATTRIBUTES = {"_plain", "explain", "__class__", "__call__", "__get__", "__reduce_ex__"}


class _FusedMethod:
    """A method, bound or not. A true function would lose its instance to ``explain`` and pickle.

    It passes for the method that it wraps, because TorchScript and Dynamo take nothing else.
    """

    _plain: Callable[..., Any]

    def __init__(self, method: Callable[..., Any], instance: object = None) -> None:
        bound = method if instance is None else types.MethodType(method, instance)
        object.__setattr__(self, "_plain", bound)

    @property
    def __call__(self) -> Callable[..., Any]:
        return _in_scope(self._plain)

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        return _explain(self._plain, *args, **kwargs)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._plain)

    def __getattribute__(self, name: str) -> Any:
        own = super().__getattribute__
        if name == "__wrapped__":
            return own("_plain")
        return own(name) if name in _OWN_ATTRIBUTES else getattr(own("_plain"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._plain, name, value)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return fuse, (self._plain,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _FusedMethod) and self._plain == other._plain

    def __hash__(self) -> int:
        return hash(self._plain)

    def __repr__(self) -> str:
        return f"tkops.fuse({self._plain!r})"


class _UnboundMethod(_FusedMethod):
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        if instance is None:
            return self
        if not is_dynamo_compiling():
            return _FusedMethod(self._plain, instance)
        try:  # Dynamo cannot make a method
            return functools.partial(self._plain, instance)
        except AttributeError:  # it has taken `self` for the function already
            return functools.partial(self, instance)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self._plain.__qualname__


def _is_defined_in_class(function: Callable[..., Any]) -> bool:
    owner = function.__qualname__.rpartition(".")[0] if inspect.isfunction(function) else ""
    return bool(owner) and not owner.endswith(">")


@functools.lru_cache(maxsize=256)
def _fused_class(kind: Any) -> Any:
    class FusedModule(kind):  # type: ignore[misc]
        __slots__ = ("_unfused",)  # which must live on, because its hooks hold it weakly
        cls_to_become = None  # or a lazy module would stop being fused
        explain = getattr(kind, "explain", _explain)

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return super().__call__(*args, **kwargs)
            return _C.call_fused(super().__call__, args, kwargs)

        def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
            """This class cannot be found by its name, so the module's own is stored."""
            make, args, *state = super().__reduce_ex__(max(operator.index(protocol), 2))
            plain = tuple(kind if argument is FusedModule else argument for argument in args)
            return _load_fused_module, (make, plain), *state

        def __del__(self) -> None:
            """The plain module, which outlives this one, closes what they share."""

    # Libraries tell layers and models apart by name.
    for name in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(FusedModule, name, getattr(kind, name))
    return FusedModule


def _load_fused_module(make: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Pickles name this function, so it must keep its name and its arguments."""
    return fuse(make(*args))


def _fused_module(module: torch.nn.Module) -> torch.nn.Module:
    if hasattr(type(module), "_unfused"):
        return module
    kind: type = type(module)
    fused: torch.nn.Module = object.__new__(_fused_class(kind))
    object.__setattr__(fused, "__dict__", vars(module))
    object.__setattr__(fused, "_unfused", module)
    return fused


@overload
def fuse(function: M) -> M: ...  # type: ignore[overload-overlap]
@overload
def fuse(function: Callable[P, R_co]) -> Fused[P, R_co]: ...
def fuse(function: Any) -> Any:
    """Make a function, a method or a module run each chain of tkops' operators as one kernel.

    Its Python runs on every call, on real tensors, so branches, closures and side effects work as
    ever. Only the arithmetic waits, until the function returns or a value is needed.

    A module gives a module of the same kind, which shares all of its attributes.
    """
    if is_dynamo_compiling() or isinstance(function, _FusedMethod):
        return function
    _torch_private.end_chains_outside_dispatcher()
    if isinstance(function, staticmethod | classmethod):
        return type(function)(fuse(function.__func__))
    if not callable(function):
        raise TypeError(f"fuse() takes a function, a method or a module, not {function!r}")
    if isinstance(function, torch.nn.Module):
        return _fused_module(function)
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        return function  # none of it runs within its call, and decorators go by its kind
    if inspect.ismethod(function):
        return _FusedMethod(function)
    return _UnboundMethod(function) if _is_defined_in_class(function) else _fused_function(function)


def compile_graph(graph: "GraphModule", example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """``torch.compile(model, backend="tkops")``."""
    del example_inputs  # kernels are chosen as the graph runs, whatever its sizes
    _torch_private.end_chains_outside_dispatcher()
    return _fused_function(graph.forward)
