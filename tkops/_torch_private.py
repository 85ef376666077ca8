"""All that the Python code takes from PyTorch's private names. See test/test_torch_private.py."""

import contextlib
import functools
import pkgutil
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tkops import _C

# Storage kinds are tried in order of priority, and PyTorch's own end below 100.
_VULKAN_PRIORITY = 8621

_META = torch.device("meta")

_amending = threading.Lock()


def speed_up(name: str) -> Callable[..., torch.Tensor]:
    """Put our argument parser behind ``torch.ops.tk.<name>`` and each of its overloads."""
    stock = getattr(torch.ops.tk, name)
    function = _C.make_fast_call(name, None, stock._op)
    torch.jit._builtins._register_builtin(function, f"tk::{name}")
    # The stock packet's __call__ is Python, and would add a fifth to a small call.
    packet = _C.make_forwarder(type(stock), function)
    vars(packet).update(vars(stock), _op=function)
    setattr(torch.ops.tk, name, packet)
    for key in packet.overloads():
        overload = getattr(packet, key)
        overload._op = _C.make_fast_call(name, overload._schema.overload_name, overload._op)
    return packet  # type: ignore[no-any-return]


def speed_up_lookups() -> None:
    """A module that has a ``__getattr__`` finds even its own attributes four times as slowly."""
    kind = type(torch.ops.tk)
    members = {"__getattribute__": object.__getattribute__, "__module__": kind.__module__}
    torch.ops.tk.__class__ = type(kind.__name__, (kind,), members)


def schemas(name: str) -> str:
    """The schemas of ``torch.ops.tk.<name>``, a line each."""
    return "\n".join(map(str, torch._C._jit_get_schemas_for_operator(f"tk::{name}")))


def decomposition(name: str, overload: str) -> Callable[..., Any]:
    """PyTorch's own for an overload of aten's. Raises ``KeyError`` if it has none."""
    operator = getattr(getattr(torch.ops.aten, name), overload or "default")
    return torch._decomp.decomposition_table[operator]


def sequence_number(node: Any = None) -> int:
    """Of an autograd node, or else of the next that this thread makes."""
    return int(node._sequence_nr() if node else torch._C._autograd._get_sequence_nr())


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """And all that it calls. ``torch.compiler.disable`` would import Dynamo, which is slow."""
    frames: Any = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def add_vulkan_device(module: ModuleType) -> None:
    """Teach PyTorch's Python side what its C++ side already knows of Vulkan tensors.

    Only what a program can ask for before it has a Vulkan tensor is done at once.
    """
    torch._register_device_module("vulkan", module)
    torch.serialization.register_package(_VULKAN_PRIORITY, _location, _restore)
    _amend_autocast()
    _amend_script_loading()
    _C.vulkan_accept_generators()
    _C.vulkan_before_first_use(_amend_for_vulkan_tensors)


def _divert(function: object, handler: Callable[..., Any]) -> None:
    hide_from_dynamo(handler)
    _C.vulkan_divert(function, handler)


def _on_stand_in(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(device_type: str, *args: Any, **kwargs: Any) -> Any:
        if not _names_vulkan(device_type):
            return NotImplemented
        return function(_C.VULKAN_AUTOCAST_DEVICE, *args, **kwargs)

    return handler


def _amend_autocast() -> None:
    """``torch.autocast`` stays PyTorch's own. See csrc/dispatch/autocast.h."""
    for function in (
        torch.is_autocast_enabled,
        torch.get_autocast_dtype,
        torch.set_autocast_dtype,
        torch._C._is_autocast_available,
    ):
        _divert(function, _on_stand_in(function))
    enable = _on_stand_in(lambda _, enabled: _C.vulkan_set_autocast_enabled(enabled))
    _divert(torch.set_autocast_enabled, enable)
    _C.vulkan_clear_autocast_cache_at(torch.clear_autocast_cache)


class _InsteadOfMeta(TorchDispatchMode):
    """Whatever is moved to the meta device goes to another."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.device = device

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.aten._to_copy.default and kwargs.get("device") == _META:
            kwargs = kwargs | {"device": self.device}
        return func(*args, **kwargs)


def _load_script(stock: Any, unit: Any, source: Any, device: Any, *args: Any, **kwargs: Any) -> Any:
    if not _names_vulkan(device):
        return stock(unit, source, device, *args, **kwargs)
    with _InsteadOfMeta(device):
        return stock(unit, source, _META, *args, **kwargs)


def _amend_script_loading() -> None:
    """``torch.jit.load`` moves each storage with ``to``, but only to devices that it lists."""
    for name in ("import_ir_module", "import_ir_module_from_buffer"):
        setattr(torch._C, name, functools.partial(_load_script, getattr(torch._C, name)))


def _amend_for_vulkan_tensors() -> None:
    with _amending:
        if torch.UntypedStorage.__new__ is not _new_storage:  # or another thread came first
            _amend_printing()
            _amend_byteswap()
            _amend_profiler()
            _amend_storage_resizing()
            _amend_fused_optimizers()
            _amend_fake_tensors()
            _amend_fake_convolutions()
            _divert(torch._C.TensorBase.type, _type)
            _divert(torch._C.TensorBase.new, _new)
            torch.UntypedStorage.__new__ = staticmethod(_new_storage)  # type: ignore


def _amend_printing() -> None:
    """Formatting reads values one by one, and computes in float64, which a device may lack."""
    stock: Callable[..., str] = torch._tensor_str._tensor_str

    @functools.wraps(stock)
    def text(self: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return stock(self.cpu() if self.is_vulkan else self, *args, **kwargs)

    torch._tensor_str._tensor_str = text


def _amend_byteswap() -> None:
    """PyTorch's follows the storage's pointer on the host."""
    stock: Callable[..., None] = torch.UntypedStorage.byteswap

    @functools.wraps(stock)
    def byteswap(self: torch.UntypedStorage, dtype: torch.dtype) -> None:
        on_host = self.cpu() if _names_vulkan(self.device) else self
        stock(on_host, dtype)
        if on_host is not self:
            self.copy_(on_host)

    setattr(torch.UntypedStorage, stock.__name__, byteswap)


def _amend_profiler() -> None:
    """A profile shows device time only if it has the name of a device, and refuses Vulkan's."""
    stock: Callable[..., Any] = torch.autograd.profiler.profile._parse_kineto_results

    @functools.wraps(stock)
    def parse(self: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        if self.use_device is None and any(
            event.device_resource_id() == _C.VULKAN_TRACE_ROW and event.device_type().name != "CPU"
            for event in result.events()
        ):
            self.use_device = "vulkan"
        return stock(self, result, *args, **kwargs)

    setattr(torch.autograd.profiler.profile, stock.__name__, parse)


def _amend_storage_resizing() -> None:
    """PyTorch's knows each device by name."""

    def resize_(self: torch.UntypedStorage, size: int) -> torch.UntypedStorage:
        if not _names_vulkan(self.device):
            return torch._C.StorageBase.resize_(self, size)  # type: ignore[attr-defined,no-any-return]
        _C.vulkan_resize_storage(self, size)
        return self

    setattr(torch.UntypedStorage, resize_.__name__, resize_)


def _amend_fused_optimizers() -> None:
    module: Any = pkgutil.resolve_name("torch.optim.optimizer:")
    stock = module._get_fused_kernels_supported_devices
    module._get_fused_kernels_supported_devices = lambda: [*stock(), "vulkan"]


def _amend_fake_tensors() -> None:
    """They give a device its index only if they know it, and ``vulkan`` is not ``vulkan:0``."""
    kind: Any = torch._subclasses.FakeTensor
    stock = kind.__new__

    @functools.wraps(stock)
    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        fake = stock(cls, *args, **kwargs)
        if fake.fake_device.type == "vulkan" and fake.fake_device.index is None:
            fake.fake_device = torch.device("vulkan", _C.vulkan_current_device())
        return fake

    kind.__new__ = staticmethod(new)


def _amend_fake_convolutions() -> None:
    """On a device that they do not know, their results are never channels-last."""
    stock = torch._C._conv_determine_backend_memory_format

    def memory_format(input: Any, weight: Any, backend: Any) -> Any:
        if not _names_vulkan(getattr(input, "fake_device", input.device)):
            return stock(input, weight, backend)
        first, second = map(torch._prims_common.suggest_memory_format, (input, weight))
        return second if first == torch.contiguous_format else first

    setattr(torch._C, stock.__name__, memory_format)


_TYPE_PREFIX = "torch.vulkan."


def _type(self: torch.Tensor, dtype: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
    """``Tensor.type``, with names such as ``torch.vulkan.FloatTensor``."""
    if dtype is None:
        on_host = torch.empty(0, dtype=self.dtype, device="cpu")
        return on_host.type().replace("torch.", _TYPE_PREFIX)
    if not isinstance(dtype, str) or not dtype.startswith(_TYPE_PREFIX):
        return NotImplemented
    like = torch.empty(0, device="cpu").type(dtype.replace(_TYPE_PREFIX, "torch."))
    device = self.device if self.is_vulkan else "vulkan"
    return self.to(device, like.dtype, non_blocking, **kwargs)


def _new(self: torch.Tensor, *args: Any, device: Any = None, **kwargs: Any) -> Any:
    """``Tensor.new``, of sizes, of data, or over the memory of a tensor or a storage."""
    if not self.is_vulkan:
        return NotImplemented
    if device is not None and not _names_vulkan(device):
        raise RuntimeError(f"legacy constructor expects device type: vulkan but got {device}")
    if len(args) == 1 and (torch.is_tensor(args[0]) or torch.is_storage(args[0])):
        if not _names_vulkan(args[0].device) or getattr(args[0], "dtype", self.dtype) != self.dtype:
            raise TypeError(f"expected a {self.type()} or its storage")
        return args[0].view_as(args[0]) if torch.is_tensor(args[0]) else _over(args[0], self.dtype)
    # PyTorch tells sizes from data, and data alone has values to bring along.
    on_host = torch.empty(0, dtype=self.dtype, device="cpu").new(*args, **kwargs)
    result = self.new_empty(on_host.shape, device=device)
    has_values = len(args) == 1 and hasattr(args[0], "__len__") and type(args[0]) is not torch.Size
    return result.copy_(on_host) if has_values else result


def _over(storage: Any, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage)


def _new_storage(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    """PyTorch's constructor rejects the device, and a storage's ``clone`` and ``to`` call it."""
    stock: Callable[..., Any] = super(torch.UntypedStorage, cls).__new__
    if not _names_vulkan(kwargs.get("device")):
        return stock(cls, *args, **kwargs)
    if args and not isinstance(args[0], int):
        return stock(cls, *args).to(device=kwargs["device"])
    size = args[0] if args else 0
    return torch.empty(size, dtype=torch.uint8, device=kwargs["device"]).untyped_storage()


def _names_vulkan(device: object) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == "vulkan"


def _location(storage: Any) -> str | None:
    return str(storage.device) if _names_vulkan(storage.device) else None


def _restore(storage: Any, location: str) -> Any:
    return storage.to(device=torch.device(location)) if _names_vulkan(location) else None


# The functions, written in C, at which a fused chain ends because the dispatcher does not see what
# they do. Not every build or version has all. torch.cuda's classes call theirs through super().
_CHAIN_ENDS: dict[tuple[str, _C.Writes], dict[str, str]] = {
    ("gives out memory", _C.Writes.OWN): {
        "torch._C.TensorBase": "data_ptr numpy apply_ map_ map2_",
        "torch._C.StorageBase": "data_ptr resize_ _byteswap _set_from_file _swap_data_ptr_ "
        "_share_fd_cpu_ _share_filename_cpu_ _share_cuda_",
    },
    ("runs kernels of its own", _C.Writes.ANY): {
        "torch._C._CUDAGraph": "replay",
        "torch._C._acceleratorGraph": "replay",
    },
    ("needs the work to be in its stream", _C.Writes.NONE): {
        "torch._C.Event": "record",
        "torch._C.Stream": "record_event wait_stream query synchronize",
        "torch._C._CudaEventBase": "record",
        "torch._C._CudaStreamBase": "query synchronize",
        "torch._C._CUDAGraph": "capture_begin capture_end capture_end_pre",
        "torch._C._acceleratorGraph": "capture_begin capture_end",
        "torch._C": "_cuda_synchronize _accelerator_synchronizeDevice",
    },
    # These are how another thread usually learns that a call has read its inputs.
    ("lets another thread go on", _C.Writes.NONE): {
        "torch._C._ImperativeEngine": "run_backward",
        "_thread": "start_new_thread start_joinable_thread",
        "_thread.LockType": "release __exit__",
        "_thread.RLock": "release __exit__ _release_save",
        "_queue.SimpleQueue": "put put_nowait",
        "time": "sleep",
    },
    ("changes the arithmetic", _C.Writes.ANY): {"torch._C": "set_flush_denormal"},
}


@functools.cache
def watch_loans() -> None:
    """Memory that DLPack gives out leaves no mark on its storage, as NumPy's does."""
    for function in (torch._C._to_dlpack, torch._C._to_dlpack_versioned):
        _C.end_chains_at(function, "DLPack gives out memory", _C.Writes.OWN_FOR_GOOD)


def end_chains_outside_dispatcher() -> None:
    """Have a fused chain run before anything that counts on its calls having been made."""
    _C.watch_writes()
    for (reason, writes), owners in _CHAIN_ENDS.items():
        for owner, names in owners.items():
            with contextlib.suppress(AttributeError):
                members = vars(pkgutil.resolve_name(owner))
                for name in members.keys() & names.split():
                    with contextlib.suppress(TypeError):  # another library has wrapped it
                        _C.end_chains_at(members[name], f"{name} {reason}", writes)
