"""Unchanged models on CUDA, with and without tkops.accelerate(). Needs timm and transformers."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

import clock
import timing
import timm
import torch
import transformers
from results import record
from torch.profiler import ProfilerActivity, profile

import tkops
from tkops import _C

Model = tuple[torch.nn.Module, Callable[[], torch.Tensor]]


def llama() -> Model:
    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=4,
        num_attention_heads=32,
        num_key_value_heads=8,
        use_cache=False,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).bfloat16()
    tokens = torch.randint(config.vocab_size, (8, 1024), device="cuda")
    return model, lambda: model(tokens).logits


def vision(name: str) -> Model:
    model = timm.create_model(name).cuda().bfloat16()
    images = torch.randn(128, 3, 224, 224, device="cuda", dtype=torch.bfloat16)
    return model, lambda: model(images)


def step(model: torch.nn.Module, forward: Callable[[], torch.Tensor]) -> None:
    with torch.set_grad_enabled(model.training):
        output = forward()
    if model.training:
        model.zero_grad()
        output.backward(output.detach())


def time_in_our_operators(run: Callable[[], Any]) -> float:
    """Device microseconds in the aten operators of our table."""
    names = {f"aten::{name}" for name in _C.operator_names()}
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        run()
        torch.cuda.synchronize()
    return float(
        sum(event.self_device_time_total for event in profiler.key_averages() if event.key in names)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["llama", "efficientnet_b0", "convnext_tiny"]
    parser.add_argument("models", nargs="*", default=default, help="llama, or any of timm's")
    names = parser.parse_args().models
    # Or transformers takes kernels.py for the Hugging Face package of that name.
    sys.modules["kernels"] = None  # type: ignore[assignment]
    print(f"{timing.device_name('cuda'):32} {'a step, ms':>24} {'operators taken over, ms':>32}")
    for name in names:
        model, forward = llama() if name == "llama" else vision(name)
        run = functools.partial(step, model, forward)
        for training in (False, True):
            model.train(training)
            results = []
            for mode in (contextlib.nullcontext, tkops.accelerate):
                with mode():
                    results.append(
                        (
                            clock.wall_time(run, "cuda", seconds=0.1) / 1e3,
                            time_in_our_operators(run) / 1e3,
                        )
                    )
            pairs = (
                f"{before:8.2f} -> {after:7.2f} {before / after:5.2f}x"
                for before, after in zip(*results, strict=True)
            )
            label = f"{name}, {'training' if training else 'inference'}"
            print(f"{label:32}", *pairs, flush=True)
            steps, operators = zip(*results, strict=True)
            for table, times in (("A step, ms", steps), ("Operators taken over, ms", operators)):
                record(table, label, {"eager": times[0], "accelerated": times[1]})


if __name__ == "__main__":
    main()
