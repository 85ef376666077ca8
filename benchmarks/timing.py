"""Timers. All give microseconds per call, as the median of several rounds."""

import functools
import statistics
import timeit
from collections.abc import Callable, Sequence
from typing import Any

import torch
from cases import Case
from clock import synchronize, wall_time

import tkops

InputSets = Sequence[Sequence[torch.Tensor]]

# Several times any L2 cache, so that no call finds its inputs there.
ROTATED_BYTES = 400e6
MOST_SETS = 24


def devices() -> list[str]:
    present = {
        "cuda": torch.cuda.is_available(),
        "vulkan": tkops.vulkan.is_available(),
        "cpu": True,
    }
    return [device for device, here in present.items() if here]


def eager_device() -> str:
    """The fastest device on which PyTorch has kernels of its own."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def device_name(device: str) -> str:
    if device == "cpu":
        return f"CPU, {torch.get_num_threads()} threads"
    name: str = getattr(torch, device).get_device_name()
    return name


def is_gpu(device: str) -> bool:
    return device == "cuda" or (
        device == "vulkan" and tkops.vulkan.get_device_properties().kind != "software"
    )


def input_sets(case: Case, device: str) -> tuple[InputSets, int]:
    """Enough sets of inputs to defeat the caches, and the bytes that one call must move."""
    first = [spec.make(device) for spec in case.inputs]
    result = case.ours()(*first)
    is_overwritten = case.kind == "random" and result is first[0]  # and so is never read
    results = [] if is_overwritten else result if isinstance(result, tuple) else [result]
    moved = sum(spec.bytes for spec in case.inputs) + sum(tensor.nbytes for tensor in results)
    more = min(MOST_SETS, int(ROTATED_BYTES // moved) + 1) if is_gpu(device) else 0
    return [first] + [[spec.make(device) for spec in case.inputs] for _ in range(more)], moved


def host_times(statements: Sequence[str], names: dict[str, Any], device: str) -> list[float]:
    """By turns, in bursts too short to fill the device's queue, so that the host never waits."""
    calls = 200
    wait = functools.partial(synchronize, device)
    timers = [timeit.Timer(statement, wait, globals=names) for statement in statements]
    rounds = [[timer.timeit(calls) for timer in timers] for _ in range(25)][5:]
    return [statistics.median(times) / calls * 1e6 for times in zip(*rounds, strict=True)]


def device_time(function: Callable[..., Any], sets: InputSets, device: str) -> float:
    """On CUDA, from replays of a graph, which leaves out the host. Elsewhere, by the clock."""

    def one_of_each() -> list[Any]:
        return [function(*inputs) for inputs in sets]

    if device != "cuda":
        return wall_time(one_of_each, device, seconds=0.01) / len(sets)
    function(*sets[0])
    repeats = max(1, 12 // len(sets))
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        graph.capture_begin()
        for _ in range(repeats):
            one_of_each()
        graph.capture_end()
    times = []
    for _ in range(7):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / (repeats * len(sets)))
    return float(statistics.median(times[2:]))


def copy_bandwidth(device: str) -> float:
    """Bytes moved per microsecond by a large dense `x + 1`: PyTorch's, where it has one."""
    if (
        device == "vulkan"
        and torch.cuda.is_available()
        and device_name("cuda") == device_name(device)
    ):
        device = "cuda"
    x = torch.ones(1 << (28 if is_gpu(device) else 25), device=device)
    out = torch.empty_like(x)
    return 2 * x.nbytes / device_time(lambda t: torch.add(t, 1, out=out), [[x]], device)


def print_worst(rows: Sequence[dict[str, Any]], base: str, limit: float) -> None:
    """Sums up the rows' "tk" times over their `base` times."""
    ratios = sorted(((row["tk"] / row[base], row["tk"], row["name"]) for row in rows), reverse=True)
    mean = statistics.geometric_mean(ratio for ratio, _, _ in ratios)
    behind = sum(ratio > limit for ratio, _, _ in ratios)
    print(f"\nover {base}: geometric mean {mean:.2f}, {behind} above {limit}; the worst:")
    for ratio, microseconds, name in ratios[:10]:
        print(f"{ratio:6.2f} {microseconds:10.2f} µs  {name}")
