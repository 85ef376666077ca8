"""What the examples of models share: a progress line, and a run on Vulkan beside one on the CPU."""

import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import torch

import tkops

Result = TypeVar("Result")


def progress(text: str) -> None:
    """Overwrites the last such line."""
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    end = "" if sys.stderr.isatty() or not text else "\n"
    print(start + text, end=end, file=sys.stderr, flush=True)


def devices() -> Iterator[str]:
    if not tkops.vulkan.is_available():
        sys.exit("There is no Vulkan device; `python -m tkops` says what to install.")
    print(f"cpu: {torch.get_num_threads()} threads\nvulkan: {tkops.vulkan.get_device_name()}")
    return iter(["cpu", "vulkan"])


def timed_steps(
    device: str, what: str, count: int, step: Callable[[], Result | None]
) -> list[Result]:
    """The results of `count` steps, or of those before the first None. Prints the median time.

    Each step must end by reading its result from the device.
    """
    results: list[Result] = []
    seconds = []
    while len(results) < count:
        progress(f"{device}: {what} {len(results) + 1} of {count}")
        start = time.perf_counter()
        if (result := step()) is None:
            break
        seconds.append(time.perf_counter() - start)
        results.append(result)
    progress("")
    # The first is apart because it compiles the kernels.
    median = sorted(seconds)[(len(seconds) - 1) // 2]
    print(f"{device}: {median * 1e3:,.1f} ms a {what}; the first took {seconds[0] * 1e3:,.0f} ms")
    return results


def verdict(agrees: bool) -> int:
    """The exit status."""
    print("Vulkan agrees with the CPU." if agrees else "WRONG: Vulkan differs from the CPU.")
    print(f"Calls that Vulkan left to the CPU: {tkops.vulkan.fallback_counts() or 'none'}")
    return 0 if agrees else 1
