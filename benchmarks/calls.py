"""What small calls cost the host, through each interface, and what a kernel's first use costs."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from typing import Any

import clock
import timing
import torch
from results import record

import tkops
from tkops import _C

# As tk spells them. The second form, if any, is how torch does. overloads.py has all the others.
CALLS = [
    "add(x, y)",
    "add(x, 2.0)",
    "sub(x, y, alpha=0.5)",
    "add_(out, y) ; Tensor.add_(out, y)",
    "add(x, y, out=out)",
    "mul(x, row)",
    "clamp(x, 0.0, 6.0)",
    "pow(x, 2)",
    "mean(x, [1])",
    "mul(x, next(numbers))",
]

FIRST_USE = """
import time, torch, tkops
x = torch.rand(1000, 1001, device="cuda")
y = x.half()
chain = tkops.fuse(lambda t: t * (t + 3).clamp(0, 6) / 6)
for call in (lambda: torch.ops.tk.mul(x, 2.0), lambda: torch.ops.tk.add(y, y[0]), lambda: chain(y)):
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    print((time.perf_counter() - start) * 1e3)
"""


def operators(device: str) -> None:
    x, y, out = (torch.rand(16, 64).to(device) for _ in range(3))
    names = {"x": x, "y": y, "out": out, "row": y[0], "numbers": iter(random.random, None)}
    names |= {"tk": torch.ops.tk, "torch": torch}
    print(f"\n{device}: host µs per call {'tk':>17} {'torch':>7}   ratio")
    for call in CALLS:
        forms = call.split(" ; ")
        ours, theirs = timing.host_times([f"tk.{forms[0]}", f"torch.{forms[-1]}"], names, device)
        print(f"{forms[0]:34} {ours:7.2f} {theirs:7.2f} {ours / theirs:7.2f}")
        record("A call, host µs", f"`{forms[0]}`", {"tk": ours, "torch": theirs})


def with_tk_names(x: torch.Tensor) -> torch.Tensor:
    gate = torch.ops.tk.clamp(torch.ops.tk.add(x, 3.0), 0.0, 6.0)
    result: torch.Tensor = torch.ops.tk.mul(torch.ops.tk.mul(x, gate), 1 / 6)
    return result


def with_operators(x: torch.Tensor) -> torch.Tensor:
    return x * (x + 3.0).clamp(0.0, 6.0) * (1 / 6)


def chains(device: str) -> None:
    x = torch.rand(16, 64).to(device)
    functions: dict[str, Any] = {
        "eager": with_operators,
        "tk, unfused": with_tk_names,
        "fuse, tk names": tkops.fuse(with_tk_names),
        "fuse, plain operators": tkops.fuse(with_operators),
        "torch.compile, tkops": torch.compile(with_operators, backend="tkops"),
    }
    if hasattr(torch.jit, "script"):
        functions["TorchScript, tk names"] = torch.jit.script(with_tk_names)
    if device == "cuda":
        functions["torch.compile, Inductor"] = torch.compile(with_operators)
    print(f"\n{device}: host µs per chain of four operators")
    for name, function in functions.items():
        [time] = timing.host_times(["function(x)"], {"function": function, "x": x}, device)
        print(f"{name:34} {time:7.2f}")
        record("A chain of four operators", name, {"host µs": time})


def dependent_run(device: str) -> None:
    x = torch.zeros(1024, device=device)

    def run() -> None:
        y = x
        for _ in range(2000):
            y = y + x

    each = clock.wall_time(run, device, seconds=0.1) / 2000
    print(f"\n{device}: µs per `y + x` in a long dependent run {each:.2f}")
    record("In a long dependent run", "`y + x`", {"µs": each})


def first_use() -> None:
    print("\ncuda: ms to first use a process's first kernel, its second, and a fused chain")
    with tempfile.TemporaryDirectory() as cache:
        for label in ("cold", "from the disk cache"):
            printed = subprocess.check_output(
                [sys.executable, "-c", FIRST_USE], env=os.environ | {"TK_CACHE_DIR": cache}
            )
            times = list(map(float, printed.split()))
            print(f"{label:34}", *(f"{time:7.1f}" for time in times))
            uses = ["a process's first kernel", "another", "a fused chain"]
            record("First use, ms", label, dict(zip(uses, times, strict=True)))


def compiles(device: str) -> None:
    chance = random.Random(0)
    shapes = [
        [round(2 ** chance.uniform(0, 22 / rank)) for _ in range(rank)]
        for rank in (1, 2, 3, 4) * 250
    ]
    tk = tkops.ops
    uses: dict[str, Any] = {
        "minimum, same shape": lambda x: tk.minimum(x, x),
        "sub, random broadcast": lambda x: tk.sub(
            x, x.new_empty([chance.choice([1, size]) for size in x.shape])
        ),
        "mean, last dim": lambda x: tk.mean(x, [-1]),
        "sum, a random dim": lambda x: tk.sum(x, [chance.randrange(x.dim())]),
    }
    print(f"\n{device}: kernels compiled for 1,000 random bfloat16 shapes")
    for name, use in uses.items():
        before = _C.kernel_count(torch.device(device, 0))
        for shape in shapes:
            use(torch.empty(shape, dtype=torch.bfloat16, device=device))
        count = _C.kernel_count(torch.device(device, 0)) - before
        print(f"{name:34} {count:7}")
        record("1,000 random bfloat16 shapes", name, {"kernels": count})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=timing.devices())
    for device in parser.parse_args().devices:
        operators(device)
        chains(device)
        dependent_run(device)
        if device == "cuda":
            first_use()
            compiles(device)


if __name__ == "__main__":
    main()
