"""Errors in units in the last place, against a wider reference."""

import itertools
import math

import mpmath
import pytest
import torch
from support import FLOATS, assert_same, tk, ulps

COUNT = 200_000
SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.0,
    -2.0,
    3.0,
    -3.0,
    2.5,
    -2.5,
    1e30,
    -1e30,
    math.inf,
    -math.inf,
    math.nan,
]


def uniform(low, high, count=COUNT):
    return torch.empty(count, dtype=torch.float64).uniform_(low, high)


def anywhere(dtype, count=COUNT):
    """Positive numbers, spread evenly over the dtype's exponents, with its extremes."""
    info = torch.finfo(dtype)
    least = info.tiny * info.eps
    extremes = torch.tensor([least, info.tiny, info.max, 1 / info.tiny, 1.0], dtype=torch.float64)
    spread = torch.exp2(uniform(math.log2(least), math.log2(info.max), count))
    return torch.cat([extremes, spread.clamp(max=info.max)]).to(dtype)


def signed(x):
    return x * (torch.randint(2, x.shape) * 2 - 1)


def powers(dtype, count=COUNT):
    """Bases and exponents whose results span the dtype, denormals included."""
    info = torch.finfo(dtype)
    least, most = math.log2(info.tiny) + math.log2(info.eps), math.log2(info.max)
    everywhere = torch.exp2(uniform(least, most, count))
    near_one = (
        1 + torch.exp2(uniform(math.log2(info.eps), -1, count)) * uniform(-1, 1, count).sign()
    )
    bases = torch.cat([everywhere, near_one, uniform(0.5, 2, count)]).to(dtype)
    exponents = (uniform(least - 1, most + 1, 3 * count) / bases.double().log2()).nan_to_num(
        1, 1, 1
    )
    return torch.cat([bases, -bases]), torch.cat([exponents, exponents.round()]).to(dtype)


def without_denormals(device, dtype, *tensors):
    """The elements that are safe from a Vulkan device's leave to flush denormals."""
    if device != "vulkan" or dtype == torch.float16:
        return slice(None)
    return torch.stack(
        [(t == 0) | ~(t.abs() < torch.finfo(dtype).tiny * 1.01) for t in tensors]
    ).all(0)


@pytest.mark.parametrize(
    ("dtype", "bound"), [(torch.float16, 1), (torch.bfloat16, 1), (torch.float32, 4)], ids=str
)
def test_pow(dtype, bound, gpu):
    x, y = powers(dtype)
    exact = x.double() ** y.double()
    kept = without_denormals(gpu, dtype, x.double(), exact)
    assert ulps(tk.pow(x.to(gpu), y.to(gpu)).cpu()[kept], exact[kept]) <= bound

    for exponent in (2, 3, 4, 5, 0.5, -0.5, -1, -2, 1.5, -7):
        exact = x.double() ** exponent
        kept = without_denormals(gpu, dtype, x.double(), exact)
        assert ulps(tk.pow(x.to(gpu), exponent).cpu()[kept], exact[kept]) <= bound, exponent


def test_pow_float64(gpu):
    x, y = powers(torch.float64, 500)
    got = tk.pow(x.to(gpu), y.to(gpu)).cpu()
    kept = without_denormals(gpu, torch.float64, x, x**y)
    with mpmath.workprec(120):
        for base, exponent, result in zip(
            x[kept].tolist(), y[kept].tolist(), got[kept].tolist(), strict=True
        ):
            exact = mpmath.power(base, exponent)
            assert result == float(exact) or abs(result - exact) <= 4 * math.ulp(float(exact))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_special_values(dtype, gpu):
    x, y = torch.tensor(list(itertools.product(SPECIAL, repeat=2)), dtype=dtype).t().contiguous()
    for name in (
        "pow",
        "div",
        "floor_divide",
        "reciprocal",
        "sqrt",
        "rsqrt",
        "exp",
        "log",
        "round",
        "neg",
        "abs",
    ):
        given = (x, y) if name in ("pow", "div", "floor_divide") else (x,)
        got = getattr(tk, name)(*(t.to(gpu) for t in given)).cpu()
        want = getattr(torch, name)(
            *(t.to(torch.promote_types(dtype, torch.float32)) for t in given)
        ).to(dtype)
        assert_same(got, want, exact=False)
        assert_same(got.signbit() & (got == 0), want.signbit() & (want == 0))


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "rsqrt", "reciprocal"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_functions(name, dtype, gpu):
    reach = math.log(torch.finfo(dtype).max) * 1.2
    x = torch.cat([uniform(-reach, reach), uniform(-0.01, 0.01)])
    x = torch.cat([(x if name == "exp" else x.exp()).to(dtype), signed(anywhere(dtype))])
    got, exact = getattr(tk, name)(x.to(gpu)).cpu(), getattr(torch, name)(x.double())
    kept = without_denormals(gpu, dtype, x.double(), exact)
    # For float64 the reference is ATen's own, which may be out by one of the three.
    assert ulps(got[kept], exact[kept]) <= 3


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "rsqrt", "reciprocal"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_denormal_operand_counts_as_itself_or_as_zero(name, dtype, gpu):
    x = anywhere(dtype)
    x = signed(x[x < torch.finfo(dtype).tiny])
    got = getattr(tk, name)(x.to(gpu)).cpu()
    kept, flushed = (
        got.isclose(getattr(torch, name)(t), 3 * torch.finfo(dtype).eps, 0, equal_nan=True)
        for t in (x, x * 0)
    )
    assert (kept | flushed if gpu == "vulkan" else kept).all()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_division(dtype, gpu):
    a, b = signed(anywhere(dtype)), signed(anywhere(dtype))
    alike = (a.double() * uniform(0.1, 10, len(a))).to(dtype)
    a, b = torch.cat([a, a, a.flip(0)]), torch.cat([b, alike, b])
    exact = a.double() / b.double()
    kept = without_denormals(gpu, dtype, a.double(), b.double(), exact)
    assert ulps(tk.div(a.to(gpu), b.to(gpu)).cpu()[kept], exact[kept]) <= 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_exact_quotients_and_roots_are_exact(dtype, gpu):
    info = torch.finfo(dtype)
    half = round(-math.log2(info.eps)) // 2  # of the bits, so that products are exact

    def short(reach):
        whole = torch.randint(1, 2**half, (COUNT,)).double()
        return (whole.frexp().mantissa * torch.exp2(uniform(-reach, reach).round())).to(dtype)

    reach = -math.log2(info.tiny) - 2
    quotient, b = signed(short(reach)), signed(short(reach))
    a = quotient * b
    normal = a.isfinite() & (a.abs() > info.tiny)
    assert_same(tk.div(a.to(gpu), b.to(gpu)).cpu()[normal], quotient[normal])

    root = short(reach // 2 - 1)
    assert_same(tk.sqrt((root * root).to(gpu)), root)

    whole = torch.arange(1, 3000, dtype=dtype).to(gpu)
    for mode in (None, "trunc", "floor"):
        assert (tk.div(whole, whole, rounding_mode=mode).cpu() == 1).all()
    assert tk.mean(torch.ones(49, dtype=dtype).to(gpu)).item() == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_floor_division(dtype, gpu):
    b = signed(anywhere(dtype))
    nearly_whole = torch.randint(-9, 9, b.shape) * (
        1 + uniform(-3, 3, len(b)) * torch.finfo(dtype).eps
    )
    large = torch.exp2(uniform(0, 70, len(b)))
    a = torch.cat([nearly_whole * b, signed(large) * b, signed(anywhere(dtype)).flip(0)]).to(dtype)
    b = b.repeat(3)
    want = torch.floor_divide(a, b)
    kept = without_denormals(gpu, dtype, a, b)
    assert_same(tk.floor_divide(a.to(gpu), b.to(gpu)).cpu()[kept], want[kept])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_division_by_a_huge_number(dtype, gpu):
    huge = torch.finfo(dtype).max * 0.75  # its reciprocal is denormal
    x = (uniform(0.01, 1, 1000) * huge).to(dtype)
    assert ulps(tk.div(x.to(gpu), huge).cpu(), x.double() / torch.tensor(huge, dtype=dtype)) <= 1


def test_float16_conversions_are_exact(gpu):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
    assert_same(every.to(gpu).float(), every.float())
    ordered = every.float().sort().values
    ties = (ordered[1:] + ordered[:-1]) / 2
    x = torch.cat(
        [ties, ties.nextafter(ties * 2), ties.nextafter(ties * 0), anywhere(torch.float32)]
    )
    assert_same(x.to(gpu).half(), x.half())


@pytest.mark.parametrize("dims", [[0], [1], [0, 1]], ids=str)
def test_mean_is_as_accurate_as_pytorchs(dims, gpu):
    x = torch.rand(3001, 2003) + 100
    exact = x.double().mean(dims, keepdim=True)
    assert ulps(tk.mean(x.to(gpu), dims, True).cpu(), exact) <= max(
        ulps(x.mean(dims, keepdim=True), exact), 2
    )
