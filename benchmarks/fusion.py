"""Stretches of real models under tkops.fuse, beside eager and, on CUDA, torch.compile."""

import argparse
import functools
import statistics
from collections.abc import Callable
from typing import Any

import clock
import timing
import torch
from chains import CHAINS, Chain
from contest import report

import tkops

SIZES = {"4 KiB": 4 << 10, "256 KiB": 256 << 10, "4 MiB": 4 << 20, "48 MiB": 48 << 20}
# The peers take turns, so that a change in the machine's load meets them all.
TURNS = 9


def forward(function: Callable[..., Any], inputs: list[torch.Tensor]) -> Callable[[], Any]:
    return functools.partial(function, *(tensor.detach() for tensor in inputs))


def both_ways(function: Callable[..., Any], inputs: list[torch.Tensor]) -> Callable[[], Any]:
    gradient = torch.rand_like(function(*inputs))
    return lambda: torch.autograd.grad(function(*inputs), inputs, gradient)


def speedups(chain: Chain, size: int, device: str) -> dict[str, float]:
    peers: dict[str, Callable[..., Any]] = {"eager": chain.function}
    if device == "cuda":
        torch.compiler.reset()
        peers["torch.compile"] = torch.compile(chain.function, dynamic=False)
    functions: list[Callable[..., Any]] = [tkops.fuse(chain.function), *peers.values()]
    inputs = chain.inputs(size, device)
    figures: dict[str, float] = {}
    for title, way in (("Forward", forward), ("With backward", both_ways)):
        runs = [way(function, inputs) for function in functions]
        turns = [[clock.wall_time(run, device, rounds=1) for run in runs] for _ in range(TURNS)]
        fused, *others = map(min, zip(*turns, strict=True))
        figures |= {
            f"{title}, {peer}": time / fused for peer, time in zip(peers, others, strict=True)
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=timing.devices())
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    print(f"times as fast as each peer, on {timing.device_name(options.device)}")
    for size in options.sizes:
        rows = [speedups(chain, SIZES[size], options.device) for chain in CHAINS]
        if size == "48 MiB":
            for chain, row in zip(CHAINS, rows, strict=True):
                report(f"Times as fast, at {size}", chain.name, row)
        for name, gather in (("mean", statistics.geometric_mean), ("least", min)):
            figures = {column: gather([row[column] for row in rows]) for column in rows[0]}
            report("Times as fast, over all chains", f"{size}, {name}", figures)


if __name__ == "__main__":
    main()
