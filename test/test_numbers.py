"""Calls that differ only in a number share their plan, and must not share the number."""

from math import inf, nan

import pytest
import torch
from support import assert_same, outcome, tk

import tkops

# Ordinary numbers come before and after each kind that an operator treats specially or refuses.
NUMBERS = [0.3, 1.7, 1.0, 2.0, 0.5, 0.0, -2.25, 200.5, 300.5, 9.75, 7e4, 1e39, inf, nan, 5.5, 0.3]
NUMBERS += [7, 9, 1, 2, 300, 11, -6, 70_000, 7.0, 7]

CALLS = {
    "mul": lambda ops, x, n: ops.mul(x, n),
    "mul by a 0-dim tensor": lambda ops, x, n: ops.mul(x, torch.tensor(n)),
    "sub with alpha": lambda ops, x, n: ops.sub(x, n / 2, alpha=n),
    "div": lambda ops, x, n: ops.div(x, n),
    "pow": lambda ops, x, n: ops.pow(x, n),
    "pow of a number": lambda ops, x, n: ops.pow(n, x),
    "addcmul": lambda ops, x, n: ops.addcmul(x, x, x, value=n),
    "lerp": lambda ops, x, n: ops.lerp(x, x + x, n),
    "clamp": lambda ops, x, n: ops.clamp(x, n / 2, n),
    "clamp with a NaN bound": lambda ops, x, n: ops.clamp(x, n, nan),
    "lt": lambda ops, x, n: ops.lt(x, n),
    "where": lambda ops, x, n: ops.where(x > 2, x, n),
    "fill": lambda ops, x, n: ops.fill(x, n),
    "masked_fill": lambda ops, x, n: ops.masked_fill(x, x > 2, n),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.int32])
@pytest.mark.parametrize("name", CALLS)
def test_each_call_gets_its_own_number(name, dtype, gpu):
    x = torch.arange(1, 6).to(dtype)
    on_gpu = x.to(gpu)
    for number in NUMBERS:
        want = outcome(CALLS[name], torch, x, number)
        if (name, number) == ("pow", 1e39):
            want = RuntimeError  # PyTorch's CUDA kernel refuses an exponent that overflows
        assert_same(outcome(CALLS[name], tk, on_gpu, number), want, exact=False)


def test_an_error_names_its_own_number(gpu):
    x = torch.ones(3, dtype=torch.int32).to(gpu)
    for alpha in (0.25, 0.75):
        with pytest.raises(RuntimeError, match=f"got {alpha}"):
            tk.add(x, x, alpha=alpha)


def test_each_run_of_a_chain_gets_its_own_numbers(device):
    def chain(x, first, second):
        return ((x + first) * 2.0).clamp(max=second) - first

    x = torch.arange(8.0).to(device)
    fused = tkops.fuse(chain)
    for first, second in [(0.3, 9.1), (1.7, 5.3), (1.0, 5.3), (0.3, 2.0), (0.4, 9.2)]:
        assert_same(fused(x, first, second), chain(x.cpu(), first, second))
