"""The Vulkan devices, in the manner of ``torch.cuda``. Also found as ``torch.vulkan``.

Devices are numbered with discrete GPUs first, then integrated ones, and software last.
"""

import contextlib
from collections.abc import Iterable, Iterator

import torch

from tkops import _C

Device = torch.device | str | int | None
Properties = _C.VulkanProperties


def is_available() -> bool:
    """Whether there is a usable device. This starts the Vulkan loader."""
    return device_count() > 0


def device_count() -> int:
    """The number of usable devices. This starts the Vulkan loader."""
    return _C.vulkan_device_count()


def get_device_properties(device: Device = None) -> Properties:
    """Its ``name``, ``driver``, ``kind``, ``total_memory``, ``int64`` and ``float64``."""
    return _C.vulkan_properties(_index(device))


def get_device_name(device: Device = None) -> str:
    """The name that the driver gives the device."""
    return get_device_properties(device).name


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device stores bfloat16, and computes with it in float32."""
    return including_emulation and is_available()


def current_device() -> int:
    """The index that ``"vulkan"`` means on this thread."""
    return _C.vulkan_current_device()


def set_device(device: Device) -> None:
    """Make ``"vulkan"`` mean this device on this thread."""
    get_device_properties(device)  # raises if there is no such device
    _C.vulkan_set_device(_index(device))


@contextlib.contextmanager
def device(device: Device) -> Iterator[None]:
    """Make ``"vulkan"`` mean this device within a ``with`` block."""
    previous = current_device()
    set_device(device)
    try:
        yield
    finally:
        _C.vulkan_set_device(previous)


def synchronize(device: Device = None) -> None:
    """Wait for all the work that is queued on the device."""
    _C.vulkan_synchronize(_index(device))


def current_stream(device: Device = None) -> torch.Stream:
    """The device's one queue, which every stream of the device stands for."""
    return torch.Stream(device=torch.device("vulkan", _index(device)))


def Event(enable_timing: bool = False, blocking: bool = False) -> torch.Event:
    """A point in a device's queue. It is no class, because ``torch.Event`` refuses subclasses."""
    return torch.Event("vulkan", enable_timing=enable_timing, blocking=blocking)


def memory_allocated(device: Device = None) -> int:
    """The bytes that tensors hold on the device."""
    return _C.vulkan_memory_use(_index(device)).allocated


def memory_reserved(device: Device = None) -> int:
    """The bytes taken from the driver for tensors: those in use, and those cached."""
    return _C.vulkan_memory_use(_index(device)).reserved


def max_memory_allocated(device: Device = None) -> int:
    """The most that :func:`memory_allocated` has been since :func:`reset_peak_memory_stats`."""
    return _C.vulkan_memory_use(_index(device)).peak_allocated


def max_memory_reserved(device: Device = None) -> int:
    """The most that :func:`memory_reserved` has been since :func:`reset_peak_memory_stats`."""
    return _C.vulkan_memory_use(_index(device)).peak_reserved


def reset_peak_memory_stats(device: Device = None) -> None:
    """Start both peaks again from the present figures."""
    _C.vulkan_reset_memory_peaks(_index(device))


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free and the total bytes of the device.

    Other processes are counted only if the driver has ``VK_EXT_memory_budget``.
    """
    return _C.vulkan_free_memory(_index(device)), get_device_properties(device).total_memory


def empty_cache() -> None:
    """Wait for every device, and give the driver back the blocks that hold no tensor."""
    _C.vulkan_empty_cache()


def manual_seed(seed: int) -> None:
    """Seed the random numbers of every Vulkan device, and those of the CPU.

    They share a generator: each random call on Vulkan takes its Philox key from the CPU's.
    """
    torch.default_generator.manual_seed(int(seed))


manual_seed_all = manual_seed


def seed() -> None:
    """As :func:`manual_seed`, with a seed that differs on every run."""
    torch.default_generator.seed()


seed_all = seed


def initial_seed() -> int:
    """The last seed that the shared generator was given."""
    return torch.default_generator.initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    """The state of the generator that the device shares with the CPU."""
    _index(device)  # raises for another kind of device
    return torch.default_generator.get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    """Go back to a state from :func:`get_rng_state`. The CPU's numbers go back too."""
    _index(device)
    torch.default_generator.set_state(new_state.cpu())


def get_rng_state_all() -> list[torch.Tensor]:
    """:func:`get_rng_state` of each device."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    """Go back to the states from :func:`get_rng_state_all`."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def fallback_counts() -> dict[str, int]:
    """For each operator, such as ``"aten::mm"``, how many of its calls the CPU has computed.

    It counts the calls of all threads and devices, since the last :func:`reset_fallback_counts`.
    """
    return _C.vulkan_fallback_counts()


def reset_fallback_counts() -> None:
    """Start :func:`fallback_counts` again from nothing."""
    _C.vulkan_reset_fallback_counts()


def _index(device: Device) -> int:
    if isinstance(device, int):
        return device
    parsed = torch.device("vulkan" if device is None else device)
    if parsed.type != "vulkan":
        raise ValueError(f"expected a Vulkan device, but got {parsed}")
    return current_device() if parsed.index is None else parsed.index
