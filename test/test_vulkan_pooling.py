"""Pooling, where OpInfo's small samples do not reach."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, move, needs_vulkan, outcome, random, strided

V = "vulkan"
aten = torch.ops.aten
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]

LINE, IMAGE, VOLUME = (2, 3, 301), (2, 5, 19, 24), (2, 3, 7, 9, 11)
LAST = {3: (0, 2, 1), 4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}


def fractional(x, kernel, size):
    samples = torch.linspace(0, 0.999, x.shape[0] * x.shape[1] * len(size), dtype=x.dtype)
    pool = aten.fractional_max_pool2d if len(size) == 2 else aten.fractional_max_pool3d
    return pool(x, kernel, size, samples.view(*x.shape[:2], -1).to(x.device))


# The function, which gives indices too, and its input's shape.
MAXIMA = {
    "resnet": (lambda x: aten.max_pool2d_with_indices(x, 3, 2, 1), IMAGE),
    "halves": (lambda x: aten.max_pool2d_with_indices(x, 2), IMAGE),
    "wide": (lambda x: aten.max_pool2d_with_indices(x, (7, 9), (1, 2), (3, 4), 1, True), IMAGE),
    "dilated": (lambda x: aten.max_pool1d_with_indices(x, 4, 3, 2, 5, True), LINE),
    "volume": (lambda x: aten.max_pool3d_with_indices(x, 2, (1, 2, 3), 1, (2, 1, 1)), VOLUME),
    "global": (lambda x: aten.adaptive_max_pool2d(x, (1, 1)), IMAGE),
    "adaptive": (lambda x: aten.adaptive_max_pool3d(x, (9, 4, 1)), VOLUME),
    "fractional": (lambda x: fractional(x, (2, 3), (11, 7)), IMAGE),
}
OTHERS = {
    "halves": (lambda x: F.avg_pool2d(x, 2), IMAGE),
    "unpadded_count": (lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), IMAGE),
    "overhang": (lambda x: F.avg_pool2d(x, (6, 9), (4, 1), (2, 4), ceil_mode=True), IMAGE),
    "maxima_of_volume": (lambda x: F.max_pool3d(x, 2), VOLUME),
    "gaps": (lambda x: F.avg_pool3d(x, 2, 3, 1, divisor_override=-3), VOLUME),
    "adaptive": (lambda x: F.adaptive_avg_pool2d(x, (7, 100)), IMAGE),
    "adaptive_volume": (lambda x: F.adaptive_avg_pool3d(x, (2, 3, 4)), VOLUME),
    "adaptive_long": (lambda x: F.adaptive_avg_pool1d(x, 2999), (1, 2, 7001)),
    "unpool": (
        lambda x: F.max_unpool2d(*F.max_pool2d_with_indices(x, 3, 2, 1), 3, 2, 1, x.shape),
        IMAGE,
    ),
}


def with_gradient(function, x):
    """The gradient flowing in is of small whole numbers, which add up exactly in any order."""
    results = function(x.requires_grad_())
    y, *rest = results if isinstance(results, tuple) else [results]
    incoming = torch.randint(-3, 4, y.shape, generator=torch.Generator().manual_seed(0))
    return y, *rest, *torch.autograd.grad(y, x, incoming.to(y.dtype).to(y.device))


def check(function, x, exact=True):
    for got, want in zip(*(with_gradient(function, move(x, d)) for d in (V, "cpu")), strict=True):
        assert_same(got.detach(), want.detach(), exact=exact)


def with_ties(x):
    """Few values, so that windows have equal maxima, several NaNs, or only minus infinity."""
    x.copy_(torch.tensor([-math.inf, -math.inf, -0.0, 0.0, 1.0])[torch.randint(5, x.shape)])
    x[0].masked_fill_(torch.rand(x.shape[1:]) < 0.1, math.nan)
    x[1, 0] = -math.inf
    return x


@pytest.mark.parametrize("name", MAXIMA)
def test_maxima_break_ties_as_aten_does(name):
    function, shape = MAXIMA[name]
    # For channels-last volumes the CPU, unlike CUDA, loses the depth of a window of minus infinity.
    order = None if name == "volume" else LAST[len(shape)]
    check(function, with_ties(strided(shape, order=order, pad=3, offset=1)))


@pytest.mark.parametrize("name", OTHERS)
def test_values_and_gradients_with_odd_strides(name):
    function, shape = OTHERS[name]
    check(function, strided(shape, order=LAST[len(shape)], pad=3, offset=1), exact=False)


def test_a_wide_window_of_doubles():
    function, shape = MAXIMA["wide"]
    check(function, with_ties(random(shape, torch.float64)))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64], ids=str)
def test_integers_and_windows_that_step_over_every_input(dtype):
    x = random((3, 2, 9), dtype)
    for arguments in [(2, 1, 1), (2, 1, 1, 3)]:
        results = (aten.max_pool2d_with_indices(move(x, d), *arguments) for d in (V, "cpu"))
        for got, want in zip(*results, strict=True):
            assert_same(got, want)


def test_an_average_of_integers_is_truncated():
    x = torch.randint(-99, 99, (3, 8, 9))
    assert_same(F.avg_pool2d(x.to(V), 2, padding=1), F.avg_pool2d(x, 2, padding=1))


def test_16_bit_sums_are_rounded_once():
    x = random((1, 2, 300, 301), torch.bfloat16).abs()
    got = F.avg_pool2d(x.to(V), 150).cpu().double()
    torch.testing.assert_close(got, F.avg_pool2d(x.double(), 150), rtol=2**-8, atol=0)


def test_an_infinite_gradient_reaches_only_its_window():
    x, gradient = torch.ones(1, 1, 11), torch.tensor([[[1, math.inf, 1, 1]]])
    got = aten._adaptive_avg_pool2d_backward(gradient.to(V), x.to(V))
    assert_same(got, aten._adaptive_avg_pool2d_backward(gradient, x), exact=False)


EDGES = {
    "no_batch": lambda x: F.max_pool2d(x[:0], 2),
    "no_outputs": lambda x: F.adaptive_avg_pool2d(x, (0, 2)),
    "no_channels": lambda x: F.avg_pool2d(x[:, :0], 2),
    "too_small": lambda x: F.max_pool2d(x, 5),
    "too_padded": lambda x: F.avg_pool2d(x, 3, padding=2),
    "no_stride": lambda x: F.max_pool3d(x, 1, (1, 0, 1)),
    "no_divisor": lambda x: F.avg_pool2d(x, 2, divisor_override=0),
    "bools": lambda x: F.max_pool2d(x > 0, 2),
    "other_gradient": lambda x: aten.avg_pool2d_backward(x, x, [2], [2], [0], False, True, None),
    "unpooled_outside": lambda x: aten.max_unpool2d(x, x.long() * 0 + 4, (2, 2)).cpu(),
}


@pytest.mark.parametrize("name", EDGES)
def test_empty_and_invalid_calls(name):
    x = random((2, 3, 4, 4))
    assert_same(outcome(EDGES[name], x.to(V)), outcome(EDGES[name], x))
