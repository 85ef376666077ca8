"""``python -m tkops``: prints the versions and the devices, and checks each device."""

import platform
import sys

import torch

import tkops
from tkops import _C


def self_check(device: str) -> str:
    """Run a map, a tile and a reduction on ``device``, and compare them with the CPU."""
    x, y = torch.rand(2, 256, 256, generator=torch.Generator().manual_seed(0))
    tk = tkops.ops
    try:
        total = tk.add(x.to(device), y.to(device).t())
        got = tk.mean(tk.clamp(total, 0.5, 1.5), [1]).cpu()
        torch.testing.assert_close(got, (x + y.t()).clamp(0.5, 1.5).mean(1))
    except (RuntimeError, AssertionError) as error:
        return f"FAILED: {error}"
    return "ok"


def devices() -> dict[str, str]:
    """A description of each device present, by its PyTorch name."""
    found = {"cpu": f"{platform.machine()}, {torch.get_num_threads()} threads"}
    for index in range(torch.cuda.device_count()):
        found[f"cuda:{index}"] = torch.cuda.get_device_name(index)
    for index in range(tkops.vulkan.device_count()):
        device = tkops.vulkan.get_device_properties(index)
        units = " and ".join(device.matrix_dtypes)
        units = f"matrix units for {units}" if units else "no matrix units"
        found[f"vulkan:{index}"] = f"{device.name}, {device.kind}, {device.driver}, {units}"
    return found


def main() -> int:
    print(
        f"tkops {tkops.__version__}, PyTorch {torch.__version__}, Python {sys.version.split()[0]}"
    )
    outcomes = set()
    for device, description in devices().items():
        outcome = self_check(device)
        outcomes.add(outcome)
        print(f"{device:9} {description}: {outcome}")
    if torch.version.hip is not None:
        print(
            "cuda      this is a ROCm build, where tk operators run PyTorch's own kernels and"
            " nothing is fused; tkops' kernels run on the vulkan device"
        )
    elif torch.version.cuda is None:
        print("cuda      none: this PyTorch is built without CUDA; install a CUDA build to use it")
    elif not torch.cuda.is_available():
        print("cuda      none: PyTorch sees no NVIDIA GPU; if there is one, install its driver")
    if not tkops.vulkan.is_available():
        print(f"vulkan    none: {_C.vulkan_problem()}")
    return 0 if outcomes == {"ok"} else 1


if __name__ == "__main__":
    sys.exit(main())
