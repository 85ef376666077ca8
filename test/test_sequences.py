"""Calls that differ in one argument from the call before, and so must not get its answer.

Every test also runs with TK_CHECK_CACHES=1, which compares each hit with a fresh result.
"""

import random as python_random

import pytest
import table
import torch
from support import FLOATS, assert_same, move, outcome, run_python, strided, tk

import tkops

DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, *FLOATS]
NUMBERS = [True, 1, 2, 5, 7, 0.5, 2.0, 5.0, 6.25, 7.5]  # exact in any float, so CPU and GPU agree
OPTIONS = {
    "dim": [[0], [1], [-1], [0, 1]],
    "keepdim": [False, True],
    "non_blocking": [False, True],
    "dtype": [None, *DTYPES],
    "decimals": [0, 1, 5, 6, 8, -5],
    "rounding_mode": [None, "floor", "trunc"],
    "approximate": ["none", "tanh"],
    "nan": [None, 0.0, 5.5, 7.0],
    "posinf": [None, 1.0, 6.25],
    "neginf": [None, -1.0, -6.25],
}


def draw(argument, chance):
    if "Tensor" in str(argument.type):
        dtype = torch.bool if argument.name in ("mask", "condition") else torch.float32
        shape = () if argument.name == "value" else chance.choice([(4, 6), (4, 6), (4, 1), (6,)])
        return strided(shape, dtype, step=chance.choice([1, 2]), offset=chance.choice([0, 1]))
    return chance.choice(OPTIONS.get(argument.name, NUMBERS))


@pytest.mark.parametrize(
    "overload",
    [o for o in table.OVERLOADS if not table.is_out(o) and not table.is_in_place(o)],
    ids=str,
)
def test_one_argument_changes_at_a_time(overload, device):
    chance = python_random.Random(str(overload))
    schema = overload._schema.arguments
    arguments = {argument.name: draw(argument, chance) for argument in schema}
    # The CPU's single calls go straight to ATen, so only its fused ones meet a cache.
    ours = tkops.fuse(overload) if device == "cpu" else overload
    for _ in range(3):
        for argument in schema:
            arguments[argument.name] = draw(argument, chance)
            want = outcome(table.twin(overload), **arguments)
            assert_same(outcome(ours, **move(arguments, device)), want, exact=False)


def test_each_dtype_asked_for_is_given(device):
    x = torch.tensor([1.1, 3e4, 3e4, 3e4]).to(device)
    calls = [
        lambda t, dtype: tk.sum(t, dtype=dtype),
        lambda t, dtype: t.mean(0, dtype=dtype),
        lambda t, dtype: t.to(dtype) * 2,
        lambda t, dtype: torch.where(t > 2, t.to(dtype), 0.1),
    ]
    for call in calls:
        for dtype in FLOATS:
            for door in (call, tkops.fuse(call)):
                assert_same(door(x, dtype), call(x.cpu(), dtype), exact=False)


def test_each_count_of_decimals_is_given(device):
    x = torch.tensor([0.123456789, 987654321.0], dtype=torch.float64)
    for decimals in (5, 8, 6, -5, -7):
        assert_same(tk.round(x.to(device), decimals=decimals), x.round(decimals=decimals))


def test_the_default_dtype_is_part_of_a_call(gpu):
    run_python(f"""
        import torch, tkops
        x = torch.arange(3).to("{gpu}")
        for dtype in (torch.float32, torch.float64, torch.bfloat16):
            torch.set_default_dtype(dtype)
            assert torch.ops.tk.div(x, 3).dtype == torch.ops.tk.mul(x, 0.3).dtype == dtype
    """)
