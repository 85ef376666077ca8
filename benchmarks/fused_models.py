"""Whole models on CUDA: eager, under tkops.fuse, and under torch.compile.

Needs timm and transformers. The first step's time is that of a cold cache only if TK_CACHE_DIR and
TORCHINDUCTOR_CACHE_DIR name empty directories.
"""

import argparse
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import clock
import torch
from contest import report
from models import llama, step, vision

import tkops

WAYS: dict[str, Callable[[Any], Any]] = {
    "eager": lambda function: function,
    "fused": tkops.fuse,
    "torch.compile": torch.compile,
}


def gpt2() -> tuple[torch.nn.Module, Callable[[], torch.Tensor]]:
    import transformers

    with torch.device("cuda"):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False)).bfloat16()
    tokens = torch.randint(model.config.vocab_size, (8, 1024), device="cuda")
    return model, lambda: model(tokens).logits


def measure(run: Callable[[], None]) -> dict[str, float]:
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    first = time.perf_counter() - start
    torch.cuda.reset_peak_memory_stats()
    return {
        "The first step, s": first,
        "A step, ms": clock.wall_time(run, "cuda", seconds=0.1) / 1e3,
        "Peak memory, MiB": torch.cuda.max_memory_allocated() / 2**20,
    }


def one_token(model: torch.nn.Module) -> None:
    token = torch.zeros(1, 1, dtype=torch.int64, device="cuda")
    with torch.no_grad():
        runs = {way: functools.partial(WAYS[way](model), token) for way in ("eager", "fused")}
        times = {way: clock.wall_time(run, "cuda", seconds=0.1) / 1e3 for way, run in runs.items()}
    report("A step, ms", "llama, one token", times | {"torch.compile": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="llama, gpt2, or any of timm's")
    name = parser.parse_args().model
    # Or transformers takes kernels.py for the Hugging Face package of that name.
    sys.modules["kernels"] = None  # type: ignore[assignment]
    model, forward = {"llama": llama, "gpt2": gpt2}.get(name, lambda: vision(name))()
    for training in (False, True):
        model.train(training)
        runs = {way: functools.partial(step, model, wrap(forward)) for way, wrap in WAYS.items()}
        measures = {way: measure(run) for way, run in runs.items()}
        for table in measures["eager"]:
            label = f"{name}, {'training' if training else 'inference'}"
            report(table, label, {way: figures[table] for way, figures in measures.items()})
    if name == "llama":
        one_token(model.eval())


if __name__ == "__main__":
    main()
