"""Operators whose indices are regular, where OpInfo's small samples do not reach."""

import pytest
import torch
import torch.nn.functional as F
from support import REAL_DTYPES, assert_same, check_fused, move, needs_vulkan, random, strided

import tkops

V = "vulkan"
aten = torch.ops.aten
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


def resized(mode, **options):
    return lambda x: F.interpolate(x, mode=mode, **options)


def padded(mode, *amounts):
    return lambda x: F.pad(x, amounts, mode)


def sampled(mode, padding, shape):
    grid = torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 7 - 3.5
    return lambda x: F.grid_sample(x, grid.to(x.device), mode, padding, align_corners=False)


IMAGE, VOLUME = (2, 5, 19, 23), (1, 4, 7, 9, 11)
LAST = {3: (0, 2, 1), 4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}

# The function and its input's shape. These copy elements, and the rest blend them.
COPIES = {
    "tril": (lambda x: x.tril(2), IMAGE),
    "triu_": (lambda x: x.clone().triu_(-3), IMAGE),
    "flip": (lambda x: x.flip(0, -1), IMAGE),
    "roll": (lambda x: x.roll((-40, 3, 2**62), (2, 3, 2)), IMAGE),
    "roll_flat": (lambda x: x.roll(1001), IMAGE),
    "constant": (padded("constant", 3, -2, 0, 1), IMAGE),
    "circular": (padded("circular", 3, 2, 0, 1), IMAGE),
    "reflect": (padded("reflect", 22, 21, -4, 18), IMAGE),
    "reflect_past_crop": (padded("reflect", -12, 10), (3, 5, 11)),
    "reflect_volume": (padded("reflect", 1, 2, 0, 0, 6, -1), VOLUME),
    "replicate": (padded("replicate", 300, -5, 1, 2), IMAGE),
    "replicate_past_crop": (padded("replicate", -30, 25, 9, -20), IMAGE),
    "replicate_point": (padded("replicate", 7, 9, 5, 0, 0, 6), (2, 3, 1, 2, 1)),
    "nearest": (resized("nearest", size=(157, 7)), IMAGE),
    "nearest_by_factor": (resized("nearest", scale_factor=1.7), VOLUME),
    "nearest_long": (resized("nearest", size=100_003), (1, 2, 70_001)),
    "nearest_exact": (resized("nearest-exact", size=(57, 46)), IMAGE),
    "nearest_last_takes_most": (lambda x: aten.upsample_nearest1d(x, [900], 2.0), (2, 3, 50)),
    "nearest_most_unread": (lambda x: aten.upsample_nearest1d(x, [900], 400.0), (2, 3, 50)),
    "unfold": (lambda x: x.unfold(2, 7, 3) * 1, IMAGE),
    "im2col": (lambda x: F.unfold(x, (3, 4), (5, 1), (2, 1), (1, 3)), IMAGE),
    "pixel_shuffle": (lambda x: F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2), (2, 8, 5, 7)),
}
BLENDS = {
    "linear_from_one": (resized("linear", size=3001, align_corners=True), (2, 3, 1)),
    "linear_to_one": (resized("linear", size=1, align_corners=True), (2, 3, 301)),
    "bilinear": (resized("bilinear", scale_factor=(2.3, 0.4)), IMAGE),
    "bilinear_aligned": (resized("bilinear", size=(5, 200), align_corners=True), IMAGE),
    "trilinear": (resized("trilinear", size=(14, 9, 4)), VOLUME),
    "bicubic": (resized("bicubic", size=(61, 10)), IMAGE),
    "antialiased": (resized("bilinear", size=(40, 5), antialias=True), IMAGE),
    "antialiased_cubic": (
        resized("bicubic", scale_factor=(1, 0.013), antialias=True),
        (1, 2, 3, 999),
    ),
    "antialiased_aligned": (
        resized("bilinear", size=(1, 99), antialias=True, align_corners=True),
        IMAGE,
    ),
    "grid": (sampled("bilinear", "reflection", (2, 30, 40, 2)), IMAGE),
    "grid_volume": (sampled("nearest", "border", (1, 3, 1, 50, 3)), VOLUME),
    "col2im": (lambda x: F.fold(x, (19, 23), (4, 2), (1, 6), 1, (2, 1)), (2, 24, 171)),
}


def with_gradient(function, x):
    """The gradient flowing in is of small whole numbers, which add up exactly in any order."""
    y = function(x.requires_grad_())
    incoming = torch.randint(-3, 4, y.shape, generator=torch.Generator().manual_seed(0))
    return y, torch.autograd.grad(y, x, incoming.to(y.dtype).to(y.device))[0]


@pytest.mark.parametrize("name", COPIES | BLENDS)
def test_values_and_gradients_with_odd_strides(name):
    function, shape = (COPIES | BLENDS)[name]
    x = strided(shape, order=LAST[len(shape)], pad=3, offset=1)
    tolerances = {"rtol": 0, "atol": 0} if name in COPIES else {"rtol": 1e-5, "atol": 1e-4}
    for got, want in zip(*(with_gradient(function, move(x, d)) for d in (V, "cpu")), strict=True):
        torch.testing.assert_close(got.cpu(), want, **tolerances)


@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_every_dtype_is_moved(dtype):
    x = random((3, 9, 11), dtype)
    assert_same(x.to(V).flip(1).tril(1), x.flip(1).tril(1))


def test_nearest_takes_bytes_and_keeps_channels_last():
    x = strided(IMAGE, torch.uint8, order=LAST[4])
    assert_same(F.interpolate(move(x, V), (40, 31)), F.interpolate(x, (40, 31)))


def test_nearest_heeds_a_factor_that_changes_no_size():
    x, function = random((2, 3, 50)), resized("nearest", scale_factor=1.01)
    assert_same(function(x.to(V)), function(x))


def test_float64_is_interpolated_in_float64():
    x = random((1, 2, 9, 1001), torch.float64)
    function = resized("bilinear", size=(4, 3001))
    for got, want in zip(*(with_gradient(function, move(x, d)) for d in (V, "cpu")), strict=True):
        torch.testing.assert_close(got.cpu(), want, rtol=0, atol=1e-11)


def test_a_wild_grid_reads_nothing():
    x = torch.full((1, 1, 3, 3), torch.inf, device=V, requires_grad=True)
    wild = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30], device=V)
    y = F.grid_sample(x, wild.view(1, 1, 4, 1).expand(1, 1, 4, 2), align_corners=False)
    y.sum().backward()
    assert y.count_nonzero().item() == x.grad.count_nonzero().item() == 0


def test_16_bit_gradients_are_rounded_once():
    gradient = random((1, 2, 300, 301), torch.bfloat16).abs()
    arguments = ((300, 301), (1, 2, 3, 4), False)
    got = aten.upsample_bilinear2d_backward(gradient.to(V), *arguments)
    want = aten.upsample_bilinear2d_backward(gradient.double(), *arguments)
    torch.testing.assert_close(got.cpu().double(), want, rtol=2**-8, atol=0)


def test_an_infinite_gradient_reaches_only_the_inputs_that_were_read():
    gradient = torch.ones(1, 1, 12).index_fill(2, torch.tensor(5), torch.inf)
    arguments = ((12,), (1, 1, 5), False)
    got = aten.upsample_linear1d_backward(gradient.to(V), *arguments)
    assert_same(got, aten.upsample_linear1d_backward(gradient, *arguments), exact=False)


@pytest.mark.parametrize(
    ("gradient", "sizes", "factors"),
    [
        ((300_000, 1), (1, 300_000), (None, None)),
        ((1, 300_000), (300_000, 1), (None, None)),
        ((1, 300_000), (1, 300_001), (None, 1e6)),
        ((1, 300_000), (1, 300_001), (None, 1e-6)),
    ],
)
def test_a_gradients_work_is_linear_for_any_scale(gradient, sizes, factors):
    """Sizes whose product would take hours, or not fit in memory."""
    ones = torch.ones(1, 1, *gradient)
    arguments = (gradient, (1, 1, *sizes), *factors)
    got = aten.upsample_nearest2d_backward(ones.to(V), *arguments)
    assert_same(got, aten.upsample_nearest2d_backward(ones, *arguments))


FACTORIES = {
    "arange_beyond_doubles": lambda **to: torch.arange(2**60, 2**60 + 7001, 7, **to),
    "arange_down": lambda **to: torch.arange(5, -4000, -3, dtype=torch.int16, **to),
    "arange_wraps": lambda **to: torch.arange(250, 600, dtype=torch.uint8, **to),
    "arange_truncates": lambda **to: torch.arange(0.5, 40, 1.5, dtype=torch.int32, **to),
    "arange_halves": lambda **to: torch.arange(-3, 1000.1, 0.5, dtype=torch.float16, **to),
    "arange_empty": lambda **to: torch.arange(5, 5, **to),
    "arange_out": lambda **to: torch.arange(12, out=torch.empty(4, 3, **to).t()),
    "linspace": lambda **to: torch.linspace(-8, 8, 4097, **to),
    "linspace_whole": lambda **to: torch.linspace(-5.9, 5, 4, dtype=torch.int64, **to),
    "linspace_large": lambda **to: torch.linspace(2**24 + 1, 2**31 - 1, 3, dtype=torch.int32, **to),
    "linspace_wraps": lambda **to: torch.linspace(-1, 5, 3, dtype=torch.uint8, **to),
    "eye": lambda **to: torch.eye(67, 131, dtype=torch.bool, **to),
    "tril_indices": lambda **to: torch.tril_indices(10**9, 70, 50 - 10**9, **to),
    "triu_indices": lambda **to: torch.triu_indices(67, 31, -9, dtype=torch.int32, **to),
    "cat_out": lambda **to: torch.cat([torch.eye(3, **to)] * 2, 1, out=torch.empty(0, **to)),
}


@pytest.mark.parametrize("name", FACTORIES)
def test_factories_are_exact(name):
    assert_same(FACTORIES[name](device=V), FACTORIES[name]())


def test_a_decoding_loop_needs_no_new_kernels():
    def step(past):
        return torch.arange(past, past + 1, device=V), torch.arange(past + 2, device=V)

    step(7)
    before = tkops._C.kernel_count(torch.device(V, 0))
    for past in (0, 1, 2, 9, 100, 300):
        assert [part.tolist() for part in step(past)] == [[past], [*range(past + 2)]]
    assert tkops._C.kernel_count(torch.device(V, 0)) == before


def test_triangles_and_ranges_fuse():
    def masked(x):
        slopes = torch.arange(x.shape[-1], device=x.device) * 0.5
        return ((x + slopes).tril(1) * 2).triu_(-20).sum(-1)

    check_fused(masked, random((3, 67, 45)).round().to(V), groups=1)
