"""All that the Python code takes from PyTorch's private names. See test/test_torch_private.py."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from tkops import _C

# Storage kinds are tried in order of priority, and PyTorch's own end below 100.
_VULKAN_PRIORITY = 8621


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


def add_vulkan_device(module: ModuleType) -> None:
    """Teach PyTorch's Python side what its C++ side already knows of Vulkan tensors."""
    torch._register_device_module("vulkan", module)
    torch.serialization.register_package(_VULKAN_PRIORITY, _location, _restore)

    # UntypedStorage(size, device=...) rejects the device, and these two call it.
    storage = torch.UntypedStorage
    _amend(storage, "clone", lambda self: _is_vulkan(self), lambda self: _copy(self, self.device))
    _amend(
        storage,
        "to",
        lambda self, *, device, **_: torch.device(device).type == "vulkan",
        lambda self, *, device, **_: self if self.device == device else _copy(self, device),
    )

    # Formatting takes a dozen operators that would each fall back to the CPU, with a warning.
    text: Callable[..., str] = torch._tensor_str._tensor_str
    _amend(
        torch._tensor_str,
        "_tensor_str",
        lambda tensor, _: _is_vulkan(tensor),
        lambda tensor, indent: text(tensor.cpu(), indent),
    )


def _amend(
    owner: object, name: str, applies: Callable[..., bool], replacement: Callable[..., Any]
) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def amended(*args: Any, **kwargs: Any) -> Any:
        return (replacement if applies(*args, **kwargs) else original)(*args, **kwargs)

    setattr(owner, name, amended)


def _is_vulkan(data: torch.Tensor | torch.UntypedStorage) -> bool:
    return data.device.type == "vulkan"


def _copy(storage: torch.UntypedStorage, device: torch.device | str) -> torch.UntypedStorage:
    copy = torch.empty(storage.nbytes(), dtype=torch.uint8, device=device).untyped_storage()
    copy.copy_(storage)
    return copy


def _location(storage: Any) -> str | None:
    return str(storage.device) if _is_vulkan(storage) else None


def _restore(storage: Any, location: str) -> Any:
    return storage.to(device=torch.device(location)) if location.startswith("vulkan") else None
