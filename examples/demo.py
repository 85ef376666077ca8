"""Puts a photograph through every family of operators on each device, checked against the CPU."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.cbook
import numpy as np
import torch
from PIL import Image, ImageOps

import tkops
from tkops.__main__ import devices

Results = tuple[torch.Tensor, torch.Tensor]


def develop(ops: Any, photo: torch.Tensor, gains: torch.Tensor) -> Results:
    """White balance, contrast and gamma; and the share of each channel that is near white."""
    x = ops.mul(ops.mul(photo.permute(2, 0, 1), 1 / 255), gains[:, None, None])
    grey = ops.mean(x, [0], True)
    level = ops.mean(grey, [1, 2], True)
    x = ops.add(level, ops.sub(x, level), alpha=1.25)
    x = ops.minimum(ops.maximum(x, ops.mul(grey, 0.5)), ops.add(grey, 0.3))
    x = ops.pow(ops.clamp(x, 0.01, 1.0), 0.8)
    return x, ops.mean(ops.gt(x, 0.9), [1, 2], dtype=torch.float32)


def milliseconds(function: Callable[[], Results], device: str) -> float:
    start = time.perf_counter()
    for _ in range(5):
        function()
    torch.get_device_module(device).synchronize(device)
    return (time.perf_counter() - start) / 5 * 1e3


def show(device: str, photo: torch.Tensor, gains: torch.Tensor, expected: Results) -> bool:
    inputs = photo.to(device), gains.to(device)
    fused = tkops.fuse(develop)
    ways: dict[str, Callable[[], Results]] = {
        "tk": lambda: develop(tkops.ops, *inputs),
        "tk, fused": lambda: fused(tkops.ops, *inputs),
    }
    if not device.startswith("vulkan"):  # PyTorch has no kernels of its own there
        ways["PyTorch"] = lambda: develop(torch, *inputs)
    rounds = [{name: milliseconds(way, device) for name, way in ways.items()} for _ in range(9)]
    all_agree = True
    for name, way in ways.items():
        agrees = all(
            torch.allclose(got.cpu(), want, atol=1e-4)
            for got, want in zip(way(), expected, strict=True)
        )
        median = statistics.median(times[name] for times in rounds)
        print(f"  {name:10} {median:8.3f} ms  {'ok' if agrees else 'WRONG'}")
        all_agree &= agrees
    return all_agree


def main() -> int:
    sample = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photo", nargs="?", type=Path, default=sample, help="by default, Matplotlib's sample"
    )
    path = parser.parse_args().photo
    try:
        with Image.open(path) as image:
            photo = torch.from_numpy(np.array(ImageOps.exif_transpose(image).convert("RGB")))
    except OSError as error:
        parser.error(f"cannot read the photograph: {error}")
    print(f"{path.name}: {photo.shape[1]} x {photo.shape[0]}")

    gains = torch.tensor([1.05, 1.0, 0.92])
    expected = develop(torch, photo, gains)
    all_agree = True
    for device, description in devices().items():
        print(f"{device}: {description}")
        all_agree &= show(device, photo, gains, expected)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
