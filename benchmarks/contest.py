"""Runs the same trials on our Vulkan device, on PyTorch's own kernels, and under torchvulkan.

Two packages cannot both name a device "vulkan". So torchvulkan runs the script again in a process
of its own, in which nothing may import tkops.
"""

import argparse
import dataclasses
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import clock
import torch
from results import Row, record

PEER = "torchvulkan"
# An answer is compared at about this many places.
SAMPLE_SIZE = 4096
# In 16 bits an answer may stray from that in float32 this many times as far as PyTorch's does.
ROUNDING_ALLOWANCE = 3

Step = Callable[[], Sequence[torch.Tensor]]


@dataclasses.dataclass(frozen=True)
class Trial:
    kind: str
    name: str
    dtype: torch.dtype  # float32 comes first, since its answer is the others' standard
    prepare: Callable[[str, torch.dtype], Step]  # for a device; the first step gives the answer
    tolerance: float  # of the answer's relative error in float32
    operations: int = 0

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def label(self) -> str:
        return f"{self.name}, {self.kind}, {self.precision}"


@dataclasses.dataclass(frozen=True)
class Measure:
    microseconds: float
    peak_bytes: int | None
    answer: list[float]


@dataclasses.dataclass(frozen=True)
class Outcome:
    trial: Trial
    tk: Measure
    eager: Measure
    peer: Measure | None  # None if it was not run, failed, or gave a wrong answer


def sample(tensors: Sequence[torch.Tensor]) -> list[float]:
    stride = sum(tensor.numel() for tensor in tensors) // SAMPLE_SIZE | 1
    parts = [tensor.detach().flatten()[::stride].cpu() for tensor in tensors]
    return torch.cat(parts).tolist()


def measure(trial: Trial, device: str, seconds: float) -> Measure:
    step = trial.prepare(device, trial.dtype)
    answer = sample(step())
    microseconds = clock.wall_time(step, device, seconds, rounds=3)
    if device == "cpu":
        return Measure(microseconds, None, answer)
    module = getattr(torch, device)
    module.reset_peak_memory_stats()
    step()
    return Measure(microseconds, module.max_memory_allocated(), answer)


def error(answer: list[float], standard: list[float]) -> float:
    got, want = torch.tensor([answer, standard], dtype=torch.float64)
    return float((got - want).norm() / want.norm())


def measure_as_peer(trials: Iterable[Trial], seconds: float, path: Path) -> None:
    importlib.import_module(PEER)
    for trial in trials:
        try:
            figures = dataclasses.asdict(measure(trial, "vulkan", seconds))
        except RuntimeError as failure:
            print(f"{PEER} fails at {trial.label}: {failure}", flush=True)
            continue
        with path.open("a") as file:
            print(json.dumps([trial.label, figures]), file=file)


def measures_of_peer(python: str, size: str) -> dict[str, Measure]:
    """Those that it got through, should it crash."""
    with tempfile.NamedTemporaryFile("r") as file:
        command = [python, *sys.argv, "--size", size, "--as-peer", file.name]
        if status := subprocess.call(command):
            print(f"{PEER} ended with exit status {status}", flush=True)
        return {label: Measure(**figures) for label, figures in map(json.loads, file)}


def compete(
    trials: Iterable[Trial], seconds: float, eager_device: str, peers: dict[str, Measure]
) -> Iterator[Outcome]:
    """Having run every trial, exits with an error if any of our answers was wrong."""
    standards: dict[tuple[str, str], list[float]] = {}
    wrong = []
    for trial in trials:
        eager, tk = (measure(trial, device, seconds) for device in (eager_device, "vulkan"))
        standard = standards.setdefault((trial.kind, trial.name), eager.answer)
        allowed = trial.tolerance + ROUNDING_ALLOWANCE * error(eager.answer, standard)
        if not (ours := error(tk.answer, standard)) <= allowed:
            wrong.append(f"WRONG: {trial.label} is off by {ours:.1e}, and may be by {allowed:.1e}")
        peer = peers.get(trial.label)
        if peer and not (theirs := error(peer.answer, standard)) <= allowed:
            print(f"{PEER} is off by {theirs:.1e} at {trial.label}, so its time is left out")
            peer = None
        yield Outcome(trial, tk, eager, peer)
    if wrong:
        sys.exit("\n".join(wrong))


def report(table: str, name: str, figures: Row) -> None:
    record(table, name, figures)
    shown = (f"{key} {value:<8.4g}" for key, value in figures.items() if value is not None)
    print(f"{table:32} {name:44}", *shown, flush=True)


def mean_ratio(pairs: Iterable[tuple[float | None, float | None]]) -> float | None:
    """The geometric mean of the quotients, unless a figure is missing."""
    quotients = [above / below if above and below else 0 for above, below in pairs]
    return statistics.geometric_mean(quotients) if all(quotients) else None


def report_means(outcomes: Sequence[Outcome], memory: bool) -> None:
    for kind, precision in dict.fromkeys((o.trial.kind, o.trial.precision) for o in outcomes):
        own = [o for o in outcomes if (o.trial.kind, o.trial.precision) == (kind, precision)]
        figures = {
            "Time over PyTorch's": mean_ratio(
                (o.tk.microseconds, o.eager.microseconds) for o in own
            ),
            f"Times as fast as {PEER}": mean_ratio(
                (o.peer.microseconds if o.peer else None, o.tk.microseconds) for o in own
            ),
        }
        if memory:
            figures["Peak memory over PyTorch's"] = mean_ratio(
                (o.tk.peak_bytes, o.eager.peak_bytes) for o in own
            )
        report("Geometric mean", f"{kind}, {precision}", figures)


def main(
    description: str,
    make_trials: Callable[[bool, str], Iterable[Trial]],
    show: Callable[[Outcome], None],
    seconds: float,
    memory: bool = False,
) -> None:
    """`make_trials(small, words)` gives the same trials, with the same inputs, in any process."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--only", default="", metavar="WORDS", help="the trials whose names contain these")
    add("--size", choices=["small", "full"], help="by default, full where there is CUDA")
    add(
        f"--{PEER}",
        metavar="PYTHON",
        default=os.getenv("TK_TORCHVULKAN_PYTHON"),
        help=f"an interpreter that can import {PEER}; by default $TK_TORCHVULKAN_PYTHON",
    )
    add("--as-peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    size = options.size or ("full" if torch.cuda.is_available() else "small")
    trials = make_trials(size == "small", options.only)
    if options.as_peer:
        return measure_as_peer(trials, seconds, options.as_peer)

    import timing  # which imports tkops

    python = getattr(options, PEER)
    peers = measures_of_peer(python, size) if python else {}
    eager_device = timing.eager_device()
    torch.backends.fp32_precision = "ieee"  # type: ignore[attr-defined]
    torch.backends.cudnn.conv.fp32_precision = "ieee"  # type: ignore[attr-defined]
    print(f"tk on {timing.device_name('vulkan')}, PyTorch on {timing.device_name(eager_device)}")
    outcomes = []
    for outcome in compete(trials, seconds, eager_device, peers):
        show(outcome)
        outcomes.append(outcome)
    if not outcomes:
        parser.error(f"no trial's name contains {options.only!r}")
    return report_means(outcomes, memory)
