"""Large tensors through the other interfaces: backward, in-place, out= and TorchScript."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import clock
import timing
import torch
from calls import with_operators, with_tk_names
from cases import Case
from results import Shard, record

GRADIENTS = [
    "clamp(T(f32,[4099,4099]), 0.5, 1.5)",
    "clamp(T(bf16,[8191,4099]), 0.5, 1.5)",
    "min(T(f32,[4099,4099]), T(f32,[4099,4099]))",
    "min(T(bf16,[8191,4099]), T(bf16,[8191,4099]))",
    "pow(T(f32,[4099,4099]), 2.2)",
    "pow(T(bf16,[8191,4099]), 3)",
    "pow(T(f32,[4099,4099]), T(f32,[4099,4099]))",
    "mul(T(f32,[4099,4099]), T(f32,[4099]))",
    "mul(T(bf16,[8,2048,4096]), T(bf16,[4096]))",
    "mul(T(f16,[512,512,13,13]), T(f16,[512,1,1]))",
]

# What is written is the first argument. Repeated products would drift into denormals.
WRITES = [
    "add(T(f16,[16384,4001]), T(f16,[4001]))",
    "add(T(f16,[50000000],skip=3), T(f16,[50000000]))",
    "sub(T(f32,[16384,1001],wide=1024), T(f32,[16384,1]))",
    "sub(T(bf16,[16384,2001],wide=2005), T(bf16,[2001]))",
    "add(T(bf16,[8191,4099]), T(bf16,[8191,4099],order=(1,0)))",
]


def compare(
    label: str,
    ours: Callable[..., Any],
    theirs: Callable[..., Any],
    inputs: list[torch.Tensor],
    device: str,
) -> None:
    calls = [functools.partial(function, *inputs) for function in (ours, theirs)]
    # The best of a few turns each, since on a CPU page faults come in spells.
    turns = [[clock.wall_time(call, device) for call in calls] for _ in range(3)]
    tk, eager = (min(times) for times in zip(*turns, strict=True))
    print(f"{label:72} {tk:9.1f} {eager:9.1f} {eager / tk:6.2f}x", flush=True)
    record("µs", f"`{label}`", {"tk": tk, "eager": eager, "times as fast": eager / tk})


def gradients(expression: str, device: str) -> None:
    case = Case("gradient", expression, expression)
    inputs = [spec.make(device).requires_grad_() for spec in case.inputs]
    upstream = torch.rand_like(case.function(torch)(*inputs))

    def both_ways(operators: Any) -> Callable[..., Any]:
        function = case.function(operators)
        return lambda *given: torch.autograd.grad(function(*given), given, upstream)

    compare(
        f"and backward: {expression}", both_ways(torch.ops.tk), both_ways(torch), inputs, device
    )


def writes(expression: str, device: str) -> None:
    name = expression.partition("(")[0]
    x, y = (spec.make(device) for spec in Case("write", expression, expression).inputs)
    compare(
        f"in place: {expression}",
        getattr(torch.ops.tk, name + "_"),
        getattr(torch.Tensor, name + "_"),
        [x, y],
        device,
    )
    ours, theirs = getattr(torch.ops.tk, name), getattr(torch, name)
    compare(
        f"out=: {expression}",
        lambda a: ours(a, y, out=x),
        lambda a: theirs(a, y, out=x),
        [x.clone()],
        device,
    )


def torchscript(device: str) -> None:
    scripted = torch.jit.script(with_tk_names)
    x = torch.rand(8191, 4099, device=device)
    for _ in range(3):  # TorchScript profiles a function before it optimises it
        scripted(x)
    compare("TorchScript: hardswish of f32 [8191,4099]", scripted, with_operators, [x], device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default=timing.eager_device())
    parser.add_argument("--shard", type=Shard.parse, default=Shard(), help="such as 2/5")
    options = parser.parse_args()
    device = options.device
    print(f"{timing.device_name(device):72} {'tk µs':>9} {'eager µs':>9}")
    for expression in options.shard.of(GRADIENTS):
        gradients(expression, device)
    for expression in options.shard.of(WRITES):
        writes(expression, device)
    if options.shard.number == options.shard.count and hasattr(torch.jit, "script"):
        torchscript(device)


if __name__ == "__main__":
    main()
