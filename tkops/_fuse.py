"""Python's two doors to the fuser: a decorator, and a back end for ``torch.compile``."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, cast

from torch.compiler import is_dynamo_compiling

from tkops import _C

if TYPE_CHECKING:
    from torch.fx import GraphModule

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


@dataclasses.dataclass(frozen=True)
class Explanation:
    """What one call of a fused function ran, in order. Printing it gives a line for each."""

    lines: tuple[str, ...]

    @property
    def groups(self) -> list[list[str]]:
        """The operators of each fused group."""
        return [line.split(": ")[1].split(", ") for line in self.lines if not _is_split(line)]

    @property
    def splits(self) -> list[str]:
        """Why the chain was split, for each time that it was."""
        return [line.split(": ", 1)[1] for line in self.lines if _is_split(line)]

    def __repr__(self) -> str:
        return "\n".join(self.lines) or "nothing was fused"


def _is_split(line: str) -> bool:
    return line.startswith("split: ")


class Fused(Protocol[P, R_co]):
    """What :func:`fuse` returns."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Explanation:
        """Call the function, and tell what was fused and where the chain split."""


def fuse(function: Callable[P, R_co]) -> Fused[P, R_co]:
    """Make ``function`` run each chain of tkops' operators as one kernel.

    Its Python runs on every call, on real tensors, so branches, closures and side effects work as
    ever. Only the arithmetic waits, until the function returns or a value is needed.
    """
    call_fused = _C.call_fused

    @functools.wraps(function, updated=())
    def fused(*args: P.args, **kwargs: P.kwargs) -> R_co:
        if is_dynamo_compiling():
            return function(*args, **kwargs)
        return call_fused(function, args, kwargs)

    def explain(*args: P.args, **kwargs: P.kwargs) -> Explanation:
        return Explanation(tuple(_C.explain(function, args, kwargs)))

    vars(fused)["explain"] = explain
    return cast("Fused[P, R_co]", fused)


def compile_graph(graph: "GraphModule", example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """``torch.compile(model, backend="tkops")``."""
    del example_inputs  # kernels are chosen as the graph runs, whatever its sizes
    return fuse(graph.forward)
