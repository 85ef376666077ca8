"""Timing by the clock. It does not import tkops, so it can time another package's device too."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch


def synchronize(device: str) -> None:
    getattr(torch, device).synchronize()


def wall_time(
    function: Callable[[], Any], device: str, seconds: float = 0.02, rounds: int = 5
) -> float:
    """Back-to-back calls, up to a final synchronisation."""

    def timed(calls: int) -> float:
        synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            function()
        synchronize(device)
        return (time.perf_counter() - start) / calls

    function()
    once = timed(1)
    if once > 10 * seconds:
        return once * 1e6
    calls = max(1, int(seconds / timed(max(1, int(seconds / 10 / once)))))
    return statistics.median(timed(calls) for _ in range(rounds)) * 1e6
