"""test_accuracy.py for the transcendental functions, the exact ones and the activations."""

import itertools
import math

import mpmath
import pytest
import torch
from support import FLOATS, assert_same, tk, ulps, words
from test_accuracy import COUNT, SPECIAL, anywhere, signed, uniform, without_denormals
from torch.nn import functional

import tkops

WIDE = [torch.float32, torch.float64]

# Each function as mpmath has it. PyTorch's float64 is the reference for float32.
EXACT = {
    **{
        name: getattr(mpmath, name)
        for name in words("expm1 log1p log10 sin cos tan asin acos atan sinh cosh tanh")
        + words("asinh acosh atanh erf erfinv sigmoid atan2 hypot")
    },
    "exp2": lambda x: mpmath.mpf(2) ** x,
    "log2": lambda x: mpmath.log(x, 2),
    "erfc": lambda x: mpmath.erfc(max(x, -30)),
}
OF_TWO = ("atan2", "hypot")

# The float and the double that come nearest to a multiple of pi/2.
NEAREST_TO_AN_AXIS = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]

ACTIVATIONS = {
    **{
        name: getattr(functional, name)
        for name in words("relu relu6 leaky_relu hardswish hardsigmoid hardshrink softshrink")
        + words("gelu silu mish softplus elu selu celu logsigmoid")
    },
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


def on(gpu, function, *tensors):
    """Inside a fused function, an operator with no tk name gets our kernel on CUDA too."""
    return tkops.fuse(function)(*(tensor.to(gpu) for tensor in tensors)).cpu()


def arguments(dtype, count):
    """Over all exponents, and densely where some function changes its method or is hard."""
    reach = math.log2(torch.finfo(dtype).max)
    small = torch.exp2(uniform(math.log2(torch.finfo(dtype).eps), 0, count))
    axes = torch.exp2(uniform(0, 30, count)).round() * (math.pi / 2)
    spans = [uniform(0, end, count) for end in (1, 4, 30, 1.1 * reach)]
    nearest = torch.tensor(NEAREST_TO_AN_AXIS, dtype=torch.float64)
    parts = [anywhere(dtype, count).double(), small, 1 + signed(small), axes, nearest, *spans]
    return signed(torch.cat(parts)).to(dtype)


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_within_four_ulps(name, dtype, gpu):
    given = [arguments(dtype, COUNT // 8 if dtype == torch.float32 else 100)]
    if name in OF_TWO:
        given.append(given[0][torch.randperm(len(given[0]))])
    got = on(gpu, getattr(torch, name), *given)
    given = [tensor.double() for tensor in given]
    want = getattr(torch, name)(*given)
    kept = without_denormals(gpu, dtype, *given, want)
    got, want, given = got[kept], want[kept], [tensor[kept] for tensor in given]
    if dtype == torch.float32:
        assert ulps(got, want) <= 4
        return
    ordinary = want.isfinite() & (want != 0)
    beyond = ~ordinary & ~(got.abs() > 1e308) & ~((got != 0) & (got.abs() < 1e-307))
    assert_same(got[beyond], want[beyond])
    with mpmath.workprec(100):
        for result, *point in zip(*(t[ordinary].tolist() for t in (got, *given)), strict=True):
            exact = EXACT[name](*point)
            assert abs(result - exact) <= 4 * math.ulp(float(exact)), point


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_special_values(dtype, gpu):
    x, y = torch.tensor(list(itertools.product(SPECIAL, repeat=2)), dtype=dtype).t().contiguous()
    of_one = words("floor ceil trunc frac signbit isnan isinf isposinf isneginf")
    of_two = [*OF_TWO, "fmod", "copysign", "xlogy", "logaddexp", "logaddexp2"]
    for name in sorted({*EXACT, *of_one, *of_two}):
        function, given = getattr(torch, name), (x, y) if name in of_two else (x,)
        got, want = on(gpu, function, *given), function(*given)
        assert_same(got, want, exact=False, msg=lambda text, name=name: f"{name}: {text}")
        assert torch.equal(got.signbit() & (got == 0), want.signbit() & (want == 0)), name


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_powers_and_their_logarithms_are_exact(dtype, gpu):
    whole = torch.arange(-126, 128, dtype=dtype)
    powers = torch.tensor([2.0**exponent for exponent in whole.tolist()], dtype=dtype)
    assert_same(tk.exp2(whole.to(gpu)), powers)
    if gpu == "vulkan":  # CUDA's library promises only 1 or 2 ULP
        assert_same(tk.log2(powers.to(gpu)), whole)
        tens = torch.tensor([10.0**exponent for exponent in range(11)], dtype=dtype)
        assert_same(tk.log10(tens.to(gpu)), torch.arange(11, dtype=dtype))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_remainders_are_exact(dtype, gpu):
    a, b = signed(anywhere(dtype, 2000)), signed(anywhere(dtype, 2000)).flip(0)
    a, b = torch.cat([a, (b * uniform(-50, 50, len(b))).to(dtype)]), b.repeat(2)
    a = a.nan_to_num()
    # ATen's vector loop gives NaN where the quotient overflows.
    rest = torch.tensor(list(map(math.fmod, a.tolist(), b.tolist())), dtype=dtype)
    floored = torch.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)
    kept = without_denormals(gpu, dtype, a, b, rest, floored)
    assert_same(tk.fmod(a.to(gpu), b.to(gpu)).cpu()[kept], rest[kept])
    assert_same(tk.remainder(a.to(gpu), b.to(gpu)).cpu()[kept], floored[kept])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nextafter(dtype, gpu):
    values = torch.cat([torch.tensor(SPECIAL, dtype=dtype), signed(anywhere(dtype, 20))])
    a, b = values[:, None], values
    assert_same(on(gpu, torch.nextafter, a, b), torch.nextafter(a, b))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32, torch.int64], ids=str)
def test_integers_at_their_ends(dtype, gpu):
    info = torch.iinfo(dtype)
    near = [1, 2, 7, info.bits - 1, info.bits, 100]
    a = torch.tensor([info.min, info.max, 0, -1, -7, *near]).to(dtype)[:, None]
    b = torch.tensor([info.max, -2, -7, *near]).to(dtype)
    for function in (torch.fmod, torch.remainder, lambda x, y: x << y, lambda x, y: x >> y):
        assert_same(on(gpu, function, a, b), function(a, b))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_and_its_gradient_far_out(name, gpu):
    """Their formulas cancel in the tails, so there the error goes with the terms."""
    kinks = torch.tensor([0.0, 0.5, 3, 6, 20])
    x = torch.cat([signed(torch.exp2(uniform(-30, 40, 5000))).float(), kinks, -kinks])

    def with_gradient(t):
        result = ACTIVATIONS[name](t.requires_grad_())
        return torch.stack([result.detach(), *torch.autograd.grad(result.sum(), t)])

    eps = torch.finfo().eps
    want = with_gradient(x.double()).float()
    assert_same(on(gpu, with_gradient, x), want, exact=False, rtol=4 * eps, atol=16 * eps)
