"""Inputs on which other implementations have gone wrong, with the right values written out."""

from math import inf, nan

import pytest
import torch
from support import assert_same, move, outcome, random, strided, tk, whole
from torch import bfloat16, float16, float32, int8, int32, uint8

import tkops

# Where PyTorch's CPU and CUDA kernels agree. `t` makes a tensor on the device under test.
EVERYWHERE = {
    "clamp keeps NaN": (lambda t: tk.clamp(t([nan, -7.0, 7.0]), -2, 3), [nan, -2.0, 3.0]),
    "NaN bound spreads": (lambda t: tk.clamp_min(t([1, 2]), nan), [nan, nan]),
    "maximum keeps NaN": (lambda t: tk.maximum(t([nan, 4.0]), t([4.0, nan])), [nan, nan]),
    "minimum keeps NaN": (lambda t: tk.minimum(t([nan, 4.0]), t([4.0, nan])), [nan, nan]),
    "upper bound wins": (lambda t: tk.clamp(t([-9.0, 3.0, 9.0]), 5, 2), [2.0, 2.0, 2.0]),
    "absent bound": (lambda t: tk.clamp(t([-3.0, inf], float16), -1, None), [-1, inf]),
    "float bound promotes": (lambda t: tk.clamp(t([0, 3]), 0.25), [0.25, 3.0]),
    "tiny bound": (lambda t: tk.clamp_min(t([0.0]), 2.0**-30), [2.0**-30]),
    "negative base": (
        lambda t: tk.pow(t([-3.0, -3.0, -2.0, -4.0]), t([2.0, 3.0, -1.0, 0.5])),
        [9, -27, -0.5, nan],
    ),
    "parity of a large exponent": (
        lambda t: tk.pow(t([-1.0, -1.0]), t([2.0**24 - 1, 2.0**40])),
        [-1, 1],
    ),
    "exponent rounds to half": (lambda t: tk.pow(t([-1.0], float16), 2049), [1]),
    "powers that are one": (
        lambda t: tk.pow(t([0.0, nan, 1.0, -1.0]), t([0.0, 0.0, nan, inf])),
        [1, 1, 1, 1],
    ),
    "negative zero base": (lambda t: tk.pow(t([-0.0]), t([-3.0])), [-inf]),
    "negative integer exponent": (
        lambda t: tk.pow(t([5, 1, -1, -1, 0]), t([-1, -4, -3, -2, -1])),
        [0, 1, -1, 1, 0],
    ),
    "integer powers wrap": (lambda t: tk.pow(t([3, 2]), t([39, 64])), [3**39, 0]),
    "scalar 0.5 is sqrt": (lambda t: tk.pow(t([-inf]), 0.5), [nan]),
    "tensor 0.5 is not": (lambda t: tk.pow(t([-inf]), t([0.5])), [inf]),
    "scalar -0.5 is rsqrt": (lambda t: tk.pow(t([-0.0, -inf]), -0.5), [-inf, nan]),
    "scalar wraps to uint8": (lambda t: tk.eq(t([44], uint8), 300), [True]),
    "uint8 beside int8": (lambda t: tk.gt(t([0], uint8), t([-1], int8)), [True]),
    "comparison rounds its scalar": (lambda t: tk.eq(t([0.3], bfloat16), 0.3), [True]),
    "int against float": (lambda t: tk.lt(t([2], int32), 2.5), [True]),
    "int64 is not float64": (lambda t: tk.eq(t([2**53]), 2**53 + 1), [False]),
    "factor is not rounded": (lambda t: tk.mul(t([2.0**-10], float16), 2.0**17), [128]),
    "integer alpha": (lambda t: tk.sub(t([10]), t([2]), alpha=3), [4]),
    "bool alpha": (lambda t: tk.add(t([False, True]), t([True, True]), alpha=False), [False, True]),
    "lazy negation": (lambda t: tk.add(t([2.0])._neg_view(), 1), [-1]),
    "half rounds to even": (
        lambda t: tk.add(t([65504.0, 2048.0], float16), t([32.0, 3.0], float16)),
        [inf, 2052],
    ),
    "any nonzero byte is true": (
        lambda t: tk.mul(t([2, 255, 0], uint8).view(torch.bool), t([3.0])),
        [3, 3, 0],
    ),
    "half mean does not overflow": (lambda t: tk.mean(t([9.0] * 70000, float16), [0], True), [9]),
    "float mean does": (lambda t: tk.mean(t([2.0**127] * 2), [0], True), [inf]),
    "mean of nothing": (lambda t: tk.mean(t([[], []]), [1]), [nan, nan]),
    "mean of a scalar": (lambda t: tk.mean(t(4.0), [-1]), 4),
    "floor division is exact": (
        lambda t: tk.floor_divide(t([1.0, -7.0, 1.0]), t([0.1, 2.0, -inf])),
        [9, -4, -1],
    ),
    "integer division": (lambda t: tk.div(t([-7, 7]), t([2, -2]), rounding_mode="floor"), [-4, -4]),
    "whole quotients are whole": (
        lambda t: tk.div(t([255.0, 6.0, 49.0]), t([255.0, 3.0, 7.0])),
        [1, 2, 7],
    ),
    "round to even": (lambda t: tk.round(t([0.5, 1.5, -2.5])), [0, 2, -2]),
    "number first": (lambda t: tk.sub(10, t([1, 2])), [9, 8]),
}

# Where they differ: 16-bit floats are computed in float32, and numbers are not rounded first.
ON_GPUS = {
    "bound beyond half": (lambda t: tk.clamp_max(t([1.0], float16), 1e5), [1]),
    "half 0.5 is sqrt": (lambda t: tk.pow(t([-inf], float16), 0.5), [nan]),
    "0-dim tensor is rounded": (lambda t: tk.mul(t([2.0**-10], float16), t(2.0**17)), [inf]),
    "0-dim CPU tensor is not": (
        lambda t: tk.mul(t([2.0**-10], float16), torch.tensor(2.0**17)),
        [128],
    ),
    "addend is not rounded": (lambda t: tk.add(t([-60000.0], float16), 70000.0), [10000]),
    "nor is alpha": (
        lambda t: tk.add(t([0.0], float16), t([2.0**-10], float16), alpha=2.0**17),
        [128],
    ),
    "nor its product": (lambda t: tk.add(t([-6e4], float16), t([4e4], float16), alpha=2), [2e4]),
}


def check(call, want, device):
    got = call(lambda values, dtype=None: torch.tensor(values, dtype=dtype, device=device))
    assert got.device.type == device
    assert_same(got, torch.tensor(want, dtype=got.dtype))


@pytest.mark.parametrize("name", EVERYWHERE)
def test_everywhere(name, device):
    check(*EVERYWHERE[name], device)


@pytest.mark.parametrize("name", ON_GPUS)
def test_on_gpus(name, gpu):
    check(*ON_GPUS[name], gpu)


@pytest.mark.parametrize("dtype", [uint8, int8, float32], ids=str)
@pytest.mark.parametrize(
    "bounds", [(None, nan), (nan, 3), (-1, None), (-200, None), (0, 300), (200, None)], ids=str
)
def test_odd_bounds_follow_the_installed_pytorch(dtype, bounds, device):
    x = torch.tensor([0, 5, 100], dtype=dtype)
    assert_same(outcome(tk.clamp, x.to(device), *bounds), outcome(torch.clamp, x, *bounds))


def test_float32_denormals(device):
    product = tk.mul(torch.tensor([2.0**-126], device=device), torch.tensor([0.5], device=device))
    assert product.item() in ((2.0**-127, 0) if device == "vulkan" else (2.0**-127,))


def test_every_16_bit_pattern_converts_both_ways(gpu):
    for dtype in (float16, bfloat16):
        values = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
        assert_same(values.to(gpu).float(), values.float())
        halfway = (values[:-1].float() + values[1:].float()) / 2
        for near in (halfway, halfway.nextafter(halfway * 2), halfway.nextafter(halfway * 0)):
            assert_same(tk.copy(values[1:].to(gpu), near.to(gpu)), near.to(dtype))


def test_more_groups_than_an_axis_may_have(gpu):
    x = torch.ones(2**25, dtype=uint8, device=gpu)[::2]
    assert tk.sum(tk.add_(x, 1)).item() == 2**25


def test_a_long_sum_does_not_stall(device):
    assert_same(tk.mean(torch.ones(2**25, 2, device=device), [0]), torch.ones(2))


def test_more_than_two_to_the_31_elements(gpu):
    rows = torch.tensor([[1], [2], [3]], dtype=uint8, device=gpu).expand(3, 2**30 + 16)
    assert tk.sum(rows).item() == 6 * (2**30 + 16)
    if torch.cuda.is_available():  # a GPU has room for the result too
        assert_same(
            tk.add(rows, 1)[:, [0, -1]].contiguous(),
            torch.tensor([[2, 2], [3, 3], [4, 4]], dtype=uint8),
        )


def test_the_highest_rank(device):
    x = strided((2,) * 12 + (1,) * 52, order=(*range(0, 64, 2), *range(1, 64, 2)))
    y = random((2, 1) * 6 + (1,) * 52)
    assert_same(tk.add(move(x, device), y.to(device)), x + y)
    dims = list(range(0, 64, 3))
    assert_same(tk.mean(move(x, device), dims), x.mean(dims), exact=False)


@pytest.mark.parametrize(
    "call",
    [
        lambda ops, x: ops.add(x, x.t(), out=x),
        lambda ops, x: ops.add(x[:-1], x[1:], out=x[1:]),
        lambda ops, x: ops.add(x, 1, out=x[0].expand(4, 4)),
        lambda ops, x: ops.add(x[0], x, out=x[0]),
    ],
)
def test_overlaps_that_pytorch_refuses(call, device):
    x = random((4, 4))
    ours = x.to(device, copy=True)
    with pytest.raises(RuntimeError, match=r"single memory location|shape|also an input"):
        call(tk, ours)
    assert_same(ours, x)


def test_overlaps_that_pytorch_misses(device):
    x = random((300, 300))
    ours = x.to(device, copy=True)
    assert_same(tk.mul_(ours, ours[:, :1]), x * x[:, :1])

    ours = x.to(device, copy=True)
    assert_same(tk.add_(ours[:, 1:], ours[:, :-1]).contiguous(), x[:, 1:] + x[:, :-1])

    ours = x.to(device, copy=True)
    assert_same(tk.mean(ours, [0], out=ours[0]), x.mean(0), exact=False)

    ours = x.to(device, copy=True)
    tk.add_(ours.view(-1).unfold(0, 3, 1), 1)
    assert_same(ours, x + 1)


def test_lazy_bits_on_inputs_and_outputs(device):
    x, y, out = random((3, 7), torch.complex64).to(device)
    tk.add(x.conj(), y._neg_view(), out=out.conj()._neg_view())
    assert_same(out, -(x.cpu().conj() - y.cpu()).conj().resolve_conj())


def test_tensors_of_zeros_that_have_no_memory(device):
    zeros = torch._efficientzerotensor(3, device=device)
    assert tk.copy_(torch.ones(3, device=device), zeros).tolist() == [0] * 3
    assert tkops.fuse(lambda: zeros.clone() + 1)().tolist() == [1] * 3
    assert torch.ones(3, device=device).copy_(torch._efficientzerotensor(3)).tolist() == [0] * 3


def test_an_empty_out_takes_the_layout_of_the_result(device):
    x = strided((2, 3, 4, 5), order=(0, 2, 3, 1))
    out = torch.empty(0, device=device)
    assert_same(tk.mul(move(x, device), 2, out=out), x * 2)
    with pytest.warns(UserWarning, match="resized"):
        assert_same(tk.mean(move(x, device), [1], out=out), x.mean(1), exact=False)


BAD_CALLS = {
    "shapes": (lambda x, out: tk.add(x, x[:, :2], out=out), RuntimeError, "must match the size"),
    "dim": (lambda x, out: tk.mean(x, [-3], out=out), IndexError, "out of range"),
    "repeated dim": (lambda x, out: tk.mean(x, [1, -1], out=out), RuntimeError, "multiple times"),
    "integer mean": (lambda x, out: tk.mean(x.long(), [0], out=out), RuntimeError, "dtype"),
    "no bounds": (lambda x, out: tk.clamp(x, out=out), RuntimeError, "'min' or 'max'"),
    "growing in place": (lambda x, out: tk.add_(out[0], x), RuntimeError, "broadcast shape"),
    "narrowing in place": (
        lambda x, out: tk.add_(out.view(int32), 0.5),
        RuntimeError,
        "can't be cast",
    ),
    "float alpha": (lambda x, out: tk.add(x.long(), 1, alpha=0.5, out=out), RuntimeError, "alpha"),
    "negative power": (
        lambda x, out: tk.pow(x.long(), -1, out=out),
        RuntimeError,
        "negative integer powers",
    ),
    "bool difference": (lambda x, out: tk.sub(x > 0, x > 0, out=out), RuntimeError, "Subtraction"),
    "no overload": (lambda x, out: tk.add(x, "1", out=out), TypeError, "schemas"),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_bad_calls_say_why_and_touch_nothing(name, device):
    call, kind, message = BAD_CALLS[name]
    x, out = random((2, 2, 3))
    ours = move(out, device)
    with pytest.raises(kind, match=message):
        call(x.to(device), ours)
    assert_same(whole(ours), whole(out))


def test_mixed_devices_are_refused(gpu):
    here, there = torch.ones(3, device=gpu), torch.ones(3)
    for call in (
        lambda: tk.add(here, there),
        lambda: tk.add(here, 1, out=there),
        lambda: tk.add_(there[0], here[0]),
    ):
        with pytest.raises(RuntimeError, match="same device"):
            call()


def test_sparse_tensors_are_refused():
    for sparse in (torch.eye(3).to_sparse(), torch.eye(3).to_sparse_csr()):
        with pytest.raises(NotImplementedError, match="sparse"):
            tk.mul(sparse, 2)


def test_exotic_dtypes_are_refused_by_name(gpu):
    with pytest.raises(NotImplementedError, match="UInt32"):
        tk.mul(torch.ones(3, dtype=torch.uint32).to(gpu), 2)


@pytest.mark.parametrize(
    ("shape", "axis", "lined_up"),
    [
        ((3,), 1, (1, 3, 1, 1)),
        ((3, 4), 1, (1, 3, 4, 1)),
        ((4, 5), -1, (1, 1, 4, 5)),
        ((5, 1), 3, (1, 1, 1, 5)),
        ((4,), -2, (1, 1, 4, 1)),
    ],
)
def test_align(shape, axis, lined_up, device):
    x, b = random((2, 3, 4, 5)).to(device), random(shape).to(device)
    view = tk.align(b, x, axis)
    assert view.data_ptr() == b.data_ptr()
    assert_same(tk.add(x, view), x.cpu() + b.cpu().view(lined_up))


def test_align_refuses_what_does_not_line_up():
    x = torch.ones(2, 3, 4)
    with pytest.raises(RuntimeError, match="does not line up"):
        tk.align(torch.ones(3), x, 2)
    with pytest.raises(IndexError):
        tk.align(torch.ones(3), x, 3)
