"""Seeded random shapes, strides, offsets, dtypes and special values."""

import math

import hypothesis.strategies as st
import torch
from hypothesis import given
from support import (
    FLOATS,
    REAL_DTYPES,
    assert_same,
    check_fused,
    examples,
    move,
    outcome,
    past_small,
    strided,
    tk,
    whole,
)

SPECIAL = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, 65504.0, 2.0**-24, 3e38]
SIZES = [1, 2, 3, 4, 7, 8, 13, 16, 49, 64, 101]


@st.composite
def shapes(draw, at_least):
    shape = draw(
        st.lists(
            st.sampled_from([0, *SIZES[:5]] if at_least == 0 else SIZES),
            max_size=4 if at_least == 0 else 3,
        )
    )
    if at_least > 0:
        shape.insert(draw(st.integers(0, len(shape))), -(-at_least // math.prod(shape)))
    return shape


@st.composite
def tensors(draw, shape, dtypes, broadcast=True, special=True):
    if broadcast:
        shape = [size if draw(st.integers(0, 3)) else 1 for size in shape][
            draw(st.sampled_from([0, 0, 1])) :
        ]
    torch.manual_seed(draw(st.integers(0, 99)))
    tensor = strided(
        shape,
        draw(st.sampled_from(dtypes)),
        order=draw(st.permutations(range(len(shape)))) if draw(st.booleans()) else None,
        step=draw(st.sampled_from([1, 1, 1, 2])),
        pad=draw(st.sampled_from([0, 0, 3, 16])),
        offset=draw(st.sampled_from([0, 0, 1, 3, 8])),
    )
    if special and tensor.is_floating_point():
        values = whole(tensor)[::5]
        values.copy_(torch.tensor(SPECIAL)[torch.randint(len(SPECIAL), values.shape)])
    return tensor


def check_binary(data, device, at_least, names, dtypes):
    shape = data.draw(shapes(at_least))
    x, y = (
        data.draw(tensors(shape, dtypes, broadcast=at_least == 0)),
        data.draw(tensors(shape, dtypes)),
    )
    if x.dim() == 0 or y.dim() == 0:
        y = y.to(x.dtype)  # the CPU does not round a 0-dim tensor to 16 bits, and GPUs do
    name = data.draw(st.sampled_from(names))
    got = outcome(getattr(tk, name), move(x, device), move(y, device))
    want = outcome(getattr(torch, name), x, y)
    if x.dtype != y.dtype and not isinstance(want, type):
        # The CPU casts in a separate pass, which can change its choice of strides.
        got, want = got.contiguous().view(-1), want.contiguous().view(-1)
    assert_same(got, want)


@examples(300)
@given(data=st.data())
def test_small_elementwise(data, device):
    check_binary(
        data,
        device,
        0,
        ["add", "mul", "maximum", "le"],
        [torch.bool, torch.int16, torch.float16, torch.float32],
    )


@examples(80)
@given(data=st.data())
def test_large_elementwise(data, gpu):
    dtype = data.draw(st.sampled_from(REAL_DTYPES))
    check_binary(
        data, gpu, 5 * past_small(gpu), ["add", "minimum", "ne"], [dtype, dtype, torch.float32]
    )


@examples(80)
@given(data=st.data())
def test_mean(data, gpu):
    shape = data.draw(shapes(data.draw(st.sampled_from([0, 1, 10, 40])) * past_small(gpu)))
    x = data.draw(tensors(shape, FLOATS, special=False))
    if x.dim() == len(shape):
        x = x.expand(shape)
    dims = data.draw(st.lists(st.integers(-x.dim(), -1), unique=True)) if x.dim() > 0 else []
    keepdim = data.draw(st.booleans())
    got = tk.mean(move(x, gpu), dims, keepdim)
    eps = torch.finfo(x.dtype).eps
    assert_same(
        got,
        x.double().mean(dims, keepdim).to(x.dtype),
        exact=False,
        rtol=eps,
        atol=8 * min(eps, 2**-23),
    )
    assert_same(tk.mean(move(x, gpu), dims, keepdim), got)


@examples(60)
@given(data=st.data())
def test_every_term_of_a_sum_counts_once(data, gpu):
    shape = data.draw(shapes(data.draw(st.sampled_from([10, 40])) * past_small(gpu)))
    x = data.draw(tensors(shape, [torch.int8, torch.int16, torch.int32], broadcast=False))
    dims = data.draw(st.lists(st.integers(-x.dim(), -1), unique=True, min_size=1))
    assert_same(tk.sum(move(x, gpu), dims, dtype=torch.int32), x.sum(dims, dtype=torch.int32))


@examples(40)
@given(data=st.data())
def test_an_update_in_place_leaves_its_surroundings_alone(data, gpu):
    shape = data.draw(shapes(5 * past_small(gpu)))
    dtypes = [data.draw(st.sampled_from([torch.uint8, torch.float16, torch.int32]))]
    x = data.draw(tensors(shape, dtypes, broadcast=False))
    y = data.draw(tensors(shape, dtypes))
    assert_same(whole(tk.add_(move(x, gpu), move(y, gpu))), whole(x.add_(y)))


BINARY = ["add", "sub", "mul", "div", "maximum", "minimum", "pow", "lt"]
UNARY = ["neg", "abs", "sqrt", "exp", "log", "round", "reciprocal"]


@examples(40)
@given(data=st.data())
def test_random_chains_keep_every_bit(data, device):
    rows = data.draw(st.sampled_from([3, past_small(device) // 30, 1500]))
    shapes = st.sampled_from([(rows, 101), (rows, 101), (101,), (rows, 1), ()])
    dtypes = st.sampled_from(
        [torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.int32]
    )
    inputs = [
        move(strided(data.draw(shapes), data.draw(dtypes), offset=n), device) for n in range(3)
    ]
    steps = []
    for known in range(3, 3 + data.draw(st.integers(2, 7))):
        name = data.draw(st.sampled_from(BINARY * 2 + UNARY))
        other = data.draw(st.one_of(st.integers(0, known - 1), st.sampled_from([0.3, 2.0, -1.5])))
        steps.append((name, data.draw(st.integers(max(known - 2, 0), known - 1)), other))

    def chain(*values):
        values = list(values)
        for name, first, other in steps:
            second = values[other] if isinstance(other, int) else other
            if name in UNARY or (name in ("maximum", "minimum") and isinstance(other, float)):
                result = getattr(tk, name if name in UNARY else "neg")(values[first])
            else:
                result = getattr(tk, name)(values[first], second)
            values.append(result.half() if result.dtype == torch.bool else result)
        return values[-1], values[-2]

    check_fused(chain, *inputs)
