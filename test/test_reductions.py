"""The operators that work along rows: reductions, softmax and norms. Against aten on the CPU."""

import itertools
import math

import pytest
import table
import torch
import torch.nn.functional as F
from support import (
    FLOATS,
    REAL_DTYPES,
    assert_same,
    check_fused,
    move,
    needs_vulkan,
    outcome,
    past_small,
    random,
    strided,
    tk,
    whole,
)
from torch.utils._pytree import tree_leaves, tree_map

import tkops

INF, NAN = math.inf, math.nan
SMALL = (2, 4, 3, 5)
FUNCTIONAL = [o for o in table.ROW_OVERLOADS if not table.is_out(o)]
WRITING = [o for o in table.ROW_OVERLOADS if table.is_out(o)]


def in_float64(value):
    is_real = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.double() if is_real else value


def assert_near(got, want, exact):
    """`want` gives the error, dtypes and shapes, and `exact` the values."""
    if isinstance(got, type) or isinstance(want, type):
        assert got is want
        return
    for ours, theirs, value in zip(*map(tree_leaves, (got, want, exact)), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        torch.testing.assert_close(ours.cpu(), value.to(ours.dtype), equal_nan=True)


def check(function, device, *args):
    want, exact = outcome(function, *args), outcome(function, *map(in_float64, args))
    assert_near(outcome(function, *move(args, device)), want, exact)


@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_every_dtype(overload, gpu):
    layouts = itertools.cycle(("cropped", "channels_last", "stepped"))
    for dtype, layout in zip(REAL_DTYPES, layouts, strict=False):
        if overload is tk.batch_norm.default and not dtype.is_floating_point:
            layout = "dense"  # the type of the CPU's error depends on it
        arguments = table.row_arguments(overload, dtype, SMALL, layout)
        if table.base_name(overload) == "prod" and dtype.is_floating_point:
            arguments["self"].clamp_(-1.25, 1.25)
        twin = table.twin(overload)
        want = outcome(twin, **move(arguments, "cpu"))
        exact = outcome(twin, **tree_map(in_float64, move(arguments, "cpu")))
        assert_near(outcome(overload, **move(arguments, gpu)), want, exact)


@pytest.mark.parametrize("overload", WRITING, ids=str)
def test_writing_forms_touch_only_their_outputs(overload, device):
    arguments = table.row_arguments(overload, torch.float32, SMALL, "cropped")
    names = [argument.name for argument in overload._schema.arguments if argument.is_out]
    positional = list(arguments.values())[:1]
    options = dict(list(arguments.items())[1:])
    natural = tree_leaves(table.twin(overload).overloadpacket(*positional, **options))
    for name, result in zip(names, natural, strict=True):
        arguments[name] = strided(result.shape, result.dtype, step=2, offset=9)
    ours, want = move(arguments, device), move(arguments, "cpu")
    got = tree_leaves(overload(**ours))
    for name, result, value in zip(names, got, natural, strict=True):
        assert result is ours[name]
        assert result._version > 0
        want[name].copy_(value)
        if device != "cpu" or "softmax" not in overload.__name__:  # aten's ignores the strides
            assert_same(whole(result), whole(want[name]), exact=False)


@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_gradients_fusion_and_meta(overload, device):
    arguments = table.row_arguments(overload, torch.float32, SMALL, "channels_last")
    first, *others = arguments

    def results(operator, device, wrap=lambda function: function):
        x, options = move(arguments[first], device).requires_grad_(), move(arguments, device)
        leaves = tree_leaves(
            wrap(lambda x: operator(x * 0.5, **{k: options[k] for k in others}))(x)
        )
        has_formula = overload is not tk.aminmax.default
        losses = [leaf.sin().sum() for leaf in leaves if leaf.requires_grad and has_formula]
        return [t.detach().cpu() for t in (*leaves, *(losses and torch.autograd.grad(losses, x)))]

    want = results(table.twin(overload), "cpu")
    torch.testing.assert_close(results(overload, device), want)
    torch.testing.assert_close(results(overload, device, tkops.fuse), want)
    shapes = [leaf.shape for leaf in tree_leaves(overload(**move(arguments, "meta")))]
    assert shapes == [result.shape for result in want[: len(shapes)]]


# Between them these meet each family, whole and split.
SHAPES = {
    "rows": ((37, 101), 1),
    "long_row": ((1, 40_001), 1),
    "columns": ((41, 100), 0),
    "deep_odd_columns": ((1201, 37), 0),
    "short_planes": ((601, 13), 1),
    "long_planes": ((9001, 3), 0),
}
ALONG_A_DIM = {
    "max": torch.max,
    "argmin": torch.argmin,
    "aminmax": lambda x, dim: torch.aminmax(x, dim=dim),
    "var_mean": torch.var_mean,
    "log_softmax": torch.log_softmax,
}


def enlarged(shape, device):
    """Large enough for this device's vector kernels, with rows as long or as many."""
    longest = shape.index(max(shape))
    factor = -(-2 * past_small(device) // math.prod(shape))
    return tuple(size * factor if dim == longest else size for dim, size in enumerate(shape))


@pytest.mark.parametrize("case", SHAPES)
@pytest.mark.parametrize("name", ALONG_A_DIM)
def test_every_reducer_in_every_family(name, case, gpu):
    shape, dim = SHAPES[case]
    turn = list(SHAPES).index(case) + list(ALONG_A_DIM).index(name)
    x = strided(enlarged(shape, gpu), FLOATS[turn % len(FLOATS)], offset=turn % 3)
    function = ALONG_A_DIM[name]
    with tkops.accelerate():
        check(tkops.fuse(lambda x: function(x, dim)), gpu, x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_infinities_nans_and_ties(dtype, gpu):
    rows = [[0.0, -0.0, 0], [-0.0, 0.0, -1], [INF, 1, INF], [-INF] * 3, [1, NAN, NAN], [-INF, 2, 2]]
    x = torch.tensor(rows, dtype=dtype).repeat_interleave(150, dim=1)
    for layout in (x, x.t().contiguous().t()):
        for name in ("max", "min", "argmax", "amin", "softmax", "log_softmax", "var"):
            got = getattr(tk, name)(layout.to(gpu), 1)
            want = getattr(torch, name)(layout, 1)
            assert_near(got, want, getattr(torch, name)(layout.double(), 1))
    assert tk.max(x.to(gpu), 1)[0].signbit().tolist()[:2] == [False, True] or dtype.itemsize == 8


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64], ids=str)
def test_the_ends_of_an_integer_range_are_ordered(dtype, gpu):
    least, greatest = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    x = torch.tensor([[least] * 3, [greatest] * 3, [0, greatest, least]], dtype=dtype)
    for name in ("max", "min"):
        assert_same(getattr(tk, name)(x.to(gpu), 1), getattr(x, name)(1))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (1, 1), ()], ids=str)
@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_empty_and_single_rows(shape, gpu):
    x = random(shape)
    for name in ("amax", "argmin", "max", "prod", "any", "all", "std_mean", "softmax"):
        for dim in ((), (0,), (-1,))[name == "softmax" :]:
            want = outcome(getattr(torch, name), x, *dim)
            assert_near(outcome(getattr(tk, name), x.to(gpu), *dim), want, want)
    assert_same(tk.sum(x.to(gpu), dtype=torch.bool), x.sum(dtype=torch.bool))


NORMS = {
    "layer": lambda x, w, b: F.layer_norm(x.movedim(1, -1), w.shape, w, b),
    "rms": lambda x, w, b: F.rms_norm(x.movedim(1, -1).contiguous(), w.shape, w, 1e-5) + b,
    "group": lambda x, w, b: F.group_norm(x, 2, w, b),
    "batch": lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True),
}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["nchw", "nhwc"])
@pytest.mark.parametrize("name", NORMS)
def test_norms_and_their_gradients(name, order, gpu):
    def with_gradients(gradient, *inputs):
        inputs = [t.requires_grad_() for t in inputs]
        y = tkops.fuse(NORMS[name])(*inputs)
        gradient = gradient.movedim(1, -1) if name in ("layer", "rms") else gradient
        return y.detach(), *(g / 64 for g in torch.autograd.grad(y, inputs, gradient))

    shape = enlarged((3, 22, 7, 29), gpu)
    check(
        with_gradients, gpu, random(shape), strided(shape, order=order), *random((2, 22)).unbind()
    )


def test_a_large_mean_costs_the_variance_nothing(gpu):
    x = (torch.randn(3, 50_000, dtype=torch.float64) + 3000).float()
    torch.testing.assert_close(
        tk.var(x.to(gpu), 1).cpu(), x.double().var(1).float(), rtol=1e-4, atol=0
    )
    assert tk.var(torch.full((1000,), 3e38).to(gpu)).item() == 0


def test_equal_terms_are_normalized_to_zero(gpu):
    for length in (3, 1001, 9001):
        x = torch.full((2, length), 12345.678).to(gpu)
        assert_same(tk.layer_norm(x, [length]), torch.zeros(2, length))


def test_a_vocabulary_of_150_000_words(gpu):
    logits = random((3, 150_000), torch.bfloat16)
    check(lambda x: (tk.softmax(x, -1), tk.log_softmax(x, -1), tk.argmax(x, -1)), gpu, logits)


def test_batch_norm_tracks_its_statistics_once(gpu):
    x, statistics = random(enlarged((5, 3, 700), gpu)), random((2, 3, 2)).abs()[..., 0]
    ours = move(statistics, gpu)
    got = tk.batch_norm(x.to(gpu), None, None, *ours, True, 0.25, 1e-5, False)
    want = F.batch_norm(x, *statistics, training=True, momentum=0.25)
    torch.testing.assert_close((got.cpu(), whole(ours).cpu()), (want, whole(statistics)))
    tk.batch_norm(x.to(gpu), None, None, ours[0], ours[1, :1].expand(3), False, 0.25, 1e-5, False)
    torch.testing.assert_close(whole(ours).cpu(), whole(statistics))


@needs_vulkan
@pytest.mark.usefixtures("no_trips")
def test_complex_rows_on_vulkan():
    x = random((3, 4), torch.complex64)
    for name in ("sum", "prod", "any", "count_nonzero", "var", "std_mean", "norm"):
        check(getattr(torch, name), "vulkan", x)
    check(lambda x: torch.linalg.vector_norm(x, 3, 1), "vulkan", x)
    check(lambda x: x.real.prod(1, dtype=torch.complex64), "vulkan", x)


def test_chains_go_on_through_rows(gpu):
    x, w = random((33, 101)).to(gpu), random((101,)).to(gpu)
    for chain in (
        lambda x, w: torch.softmax(x * w, -1) * 2,
        lambda x, w: F.layer_norm(x + w, w.shape, w, w).relu(),
        lambda x, w: torch.native_layer_norm(x + w, w.shape, w, w, 1e-5),
        lambda x, w: x - x.amax(0) + x.var(0),
        lambda x, w: (x * w).max(1),
        lambda x, w: (x * w).argmax(1) + 1,
        lambda x, w: F.batch_norm(x + 1, w, w.abs(), w, w).relu(),
    ):
        check_fused(chain, x, w, groups=1, exact=False)


def test_an_infinite_total_less_itself_is_nan(gpu):
    x = torch.tensor([[INF, 1], [2, 1]], device=gpu)
    got = tkops.fuse(lambda x: (peak := x.amax(1)) - peak)(x)
    assert_same(got, torch.tensor([NAN, 0]))
    for cancels in (lambda x: x + -x, lambda x: x.lerp(x, 0.25)):
        assert_same(tkops.fuse(cancels)(x), cancels(x.cpu()))
