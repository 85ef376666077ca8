"""Scans, sorts and what is built on them, at the sizes and values that OpInfo's samples miss."""

import functools
import math

import pytest
import torch
from support import FLOATS, REAL_DTYPES, assert_same, move, needs_vulkan, random, strided

pytestmark = needs_vulkan


@pytest.fixture(autouse=True)
def _no_trips(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")


def check(function, *args, exact=True, **tolerances):
    got, want = function(*move(args, "vulkan")), function(*args)
    for ours, theirs in zip(
        *((r if isinstance(r, tuple) else (r,)) for r in (got, want)), strict=True
    ):
        assert_same(ours, theirs, exact, **tolerances)


def bits(x):
    return x.view({1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[x.itemsize])


def any_bits(count, dtype):
    """With NaNs of both signs, denormals and each extreme, several times over."""
    if dtype == torch.bool:
        return random((count,), dtype)
    x = torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)
    if dtype.is_floating_point:
        tiny = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
        special = [0.0, -0.0, tiny, -tiny, math.inf, -math.inf, math.nan, -math.nan]
    else:
        special = [0, torch.iinfo(dtype).min, torch.iinfo(dtype).max]
    x[torch.randperm(count)[: 5 * len(special)]] = torch.tensor(special * 5, dtype=dtype)
    return x


def distinct(*shape):
    return torch.randperm(math.prod(shape)).float().view(shape)


# Shapes, the dim, and how they lie in memory.
LINES = [
    ((1001, 3), 1, {}),
    ((37, 65), 1, {"offset": 3, "pad": 2}),
    ((3, 2048), 1, {}),
    ((2, 2049), 1, {"step": 2}),
    ((150_001,), 0, {}),
    ((3, 8192), 1, {}),
    ((50, 301), 0, {}),
    ((20_011, 3), 0, {}),
    ((3, 1500, 37), 1, {}),
    ((3, 5, 700), 2, {"order": (2, 0, 1)}),
    ((5, 1), 1, {}),
]


@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_sort_is_stable_and_keeps_bits(dtype):
    x = any_bits(4500, dtype)
    for descending in (False, True):
        values, indices = x.to("vulkan").sort(stable=True, descending=descending)
        want = x.sort(stable=True, descending=descending).indices
        assert_same(indices, want)
        assert_same(bits(values), bits(x)[want])


@pytest.mark.parametrize(("shape", "dim", "layout"), LINES, ids=str)
def test_sort_in_any_layout(shape, dim, layout):
    check(lambda x: x.sort(stable=True, dim=dim), strided(shape, torch.int32, **layout))


@pytest.mark.parametrize("make", [torch.zeros, torch.arange, lambda n: -torch.arange(n)])
def test_sort_of_ordered_keys(make):
    check(lambda x: x.sort(stable=True), make(20_000).int())


@pytest.mark.parametrize(
    ("shape", "k"),
    [((2, 150_001), 50), ((9000,), 1), ((9000,), 1024), ((9000,), 3000), ((999, 7), 2)],
    ids=str,
)
def test_topk_and_kthvalue(shape, k):
    check(lambda x: (*x.topk(k), *x.topk(k, largest=False), *x.kthvalue(k)), distinct(*shape))


def test_medians_with_nan():
    x = distinct(3, 5000)
    x[1, 77] = x[1, 4000] = math.nan
    check(lambda x: (*x.median(1), *x.nanmedian(1), x.t().median(), x.t().nanmedian()), x)


@pytest.mark.parametrize(("shape", "dim", "layout"), LINES, ids=str)
def test_cumsum_in_any_layout(shape, dim, layout):
    x = strided(shape, torch.int32, **layout)
    check(lambda x: (x.cumsum(dim), x.clone().cumsum_(dim)), x)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cumsum_rounds_once(dtype):
    x = torch.randint(3, (40_001,)).to(dtype)
    assert_same(x.to("vulkan").cumsum(0), x.double().cumsum(0).to(dtype))


def test_other_scans_of_long_rows():
    x = random((2, 40_001)).round()
    x[1, 30_000] = x[1, 35_000] = math.nan
    x[0, :3] = -math.inf
    check(lambda x: (*x.cummax(1), *x.cummin(1)), x)
    check(lambda x: x.logcumsumexp(1), x, exact=False)
    check(lambda x: x.cumprod(0), random((40_001,), torch.int64) | 1)


@pytest.mark.filterwarnings("ignore:.*non-contiguous")  # the CPU's
@pytest.mark.parametrize("length", [0, 10, 70_001])
def test_searchsorted(length):
    lines = random((2, length)).mul(50).round().sort().values
    lines[1, length * 9 // 10 :] = math.nan
    sought = strided((2, 300), step=2).mul_(50).round_()
    sought[:, :3] = torch.tensor([math.nan, math.inf, -math.inf])
    for right in (False, True):
        check(functools.partial(torch.searchsorted, right=right), lines, sought)


@pytest.mark.parametrize(("elements", "candidates"), [(3001, 0), (3001, 5), (3, 9001), (300, 9001)])
def test_isin(elements, candidates):
    x, among = (torch.randint(9000, (count,)).float() for count in (elements, candidates))
    x[:2], among[::3] = torch.tensor([math.nan, -0.0]), math.nan
    among[1:2] = 0
    check(lambda x, among: (torch.isin(x, among), torch.isin(x, among, invert=True)), x, among)


def test_masks_in_any_layout():
    x = strided((7, 61, 101), order=(2, 0, 1))
    for mask in (x > 0, random((61, 1), torch.bool).expand_as(x), x.isnan()):
        check(lambda mask: (mask.nonzero(), mask.nonzero_static(size=9000)), mask)
        check(lambda x, mask: (x.masked_select(mask), x.masked_scatter_(mask, x.mT * 2)), x, mask)


def test_counting():
    x = torch.randint(3000, (9001,))
    check(lambda x: x.unique(return_inverse=True, return_counts=True), x)
    check(lambda x: (x // 1500).unique_consecutive(return_inverse=True, return_counts=True), x)
    check(lambda x: (x.bincount(minlength=7), torch.repeat_interleave(x % 3)), x)


def test_randperm():
    drawn = torch.randperm(9001, device="vulkan").cpu()
    assert_same(drawn.sort().values, torch.arange(9001))
    assert torch.corrcoef(torch.stack([drawn, torch.arange(9001)]))[0, 1].abs() < 0.05


@pytest.mark.parametrize(("rows", "count", "replacement"), [(4000, 2, False), (1, 4000, True)])
@pytest.mark.parametrize("scale", [1e-37, 1.0, 1e38])
def test_multinomial_follows_its_weights(rows, count, replacement, scale):
    weights = torch.tensor([0, 1, 0, 3, 2, 0])
    drawn = (weights * scale).to("vulkan").expand(rows, -1).multinomial(count, replacement).cpu()
    assert weights[drawn].all()
    assert replacement or (drawn[:, 0] != drawn[:, 1]).all()
    shares = (drawn[0] if replacement else drawn[:, 0]).bincount(minlength=6) / 4000
    torch.testing.assert_close(shares, weights / 6, rtol=0, atol=0.03)


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("weights", [[1, -1], [1, math.nan], [1, math.inf], [0, 0]], ids=str)
def test_multinomial_refuses_invalid_weights(weights, replacement):
    rows = torch.tensor([[1.0, 1.0], weights], device="vulkan")
    with pytest.raises(RuntimeError, match="probability tensor contains"):
        rows.multinomial(2, replacement).cpu()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.masked_scatter(x > 0, x[:2]), "Number of elements of source"),
        (lambda x: x.masked_scatter(x > 0, x[:0]), "Number of elements of source"),
        (lambda x: torch.searchsorted(x, x, sorter=x + 2), "sorter index out of range"),
        (lambda x: torch.repeat_interleave(-x), "can not be negative"),
        (lambda x: torch.repeat_interleave(x, output_size=4), "sum of repeats"),
    ],
)
def test_bad_data_raises_by_the_next_read(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.ones(3, dtype=torch.int64, device="vulkan")).cpu()
