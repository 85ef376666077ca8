"""The table of operators x dtypes x layouts, against aten on the CPU."""

import itertools

import pytest
import table
import torch
from support import (
    FLOATS,
    REAL_DTYPES,
    assert_same,
    dtypes_of,
    move,
    outcome,
    past_small,
    random,
    strided,
    tk,
    whole,
)

SMALL = (2, 3, 4, 5)
FUNCTIONAL = [o for o in table.OVERLOADS if not table.is_out(o) and not table.is_in_place(o)]
WRITING = [o for o in table.OVERLOADS if o not in FUNCTIONAL]


def large(device, odd=True):
    return (
        (past_small(device) // 2000 + 1, 19, 7, 23)
        if odd
        else (past_small(device) // 2000, 32, 4, 48)
    )


def in_turn(dtypes, layouts):
    return zip(dtypes, itertools.cycle(layouts))


def call(overload, arguments):
    given = dict(arguments)
    positional = [
        given.pop(a.name)
        for a in overload._schema.arguments[:2]
        if not a.kwarg_only and a.name in given
    ]
    return outcome(overload, *positional, **given)


def widened(value):
    narrow = isinstance(value, torch.Tensor) and value.dtype in (torch.float16, torch.bfloat16)
    return value.float() if narrow else value


def reference(overload, arguments, device):
    """aten on the CPU, apart from where its CUDA kernels differ: our GPU back ends follow those."""
    name, twin = table.base_name(overload), table.twin(overload)
    if device != "cpu" and name == "abs" and arguments["self"].dtype == torch.bool:
        return call(
            table.twin(
                getattr(
                    getattr(tk, overload.overloadpacket.__name__.replace("abs", "sgn")),
                    overload._overloadname,
                )
            ),
            arguments,
        )
    want = call(twin, move(arguments, "cpu"))
    if device != "cpu" and name == "log_sigmoid" and not isinstance(want, type):
        return torch.empty_like(arguments["self"]).copy_(want)  # the CPU's is always contiguous
    rounds_once = name in ("rsqrt", "addcmul", "addcdiv", "lerp", "div", "floor_divide")
    if device == "cpu" or not rounds_once or isinstance(want, type) or widened(want) is want:
        return want
    return want.copy_(call(twin, {key: widened(value) for key, value in arguments.items()}))


def check(overload, arguments, device, dtype):
    got = call(overload, move(arguments, device))
    want = reference(overload, arguments, device)
    if table.base_name(overload) in ("sum", "mean") and not isinstance(want, type):
        # Terms of both signs cancel, so the error goes with their size and not the result's.
        scale = call(
            table.twin(overload),
            arguments | {"self": arguments["self"].to(want.dtype).abs()}
            if want.dtype != torch.bool
            else arguments,
        )
        eps = torch.finfo(want.dtype).eps if want.is_floating_point() or want.is_complex() else 0
        assert_same(got, want, exact=False, rtol=0, atol=2 * eps * scale.abs().max().item())
    else:
        assert_same(got, want, exact=table.is_exact(overload, dtype))


@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_every_dtype_and_layout(overload, device):
    layouts = ("cropped", "transposed", "row", "channel", "zero_dim")
    pair = itertools.product if table.base_name(overload) in table.THOROUGH else in_turn
    for dtype, layout in pair(dtypes_of(device), layouts):
        check(overload, table.arguments(overload, dtype, SMALL, layout), device, dtype)


@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_every_operator_in_vector_kernels(overload, gpu):
    """Each overload takes the next dtypes and layouts in turn."""
    turn = FUNCTIONAL.index(overload)
    layouts = [list(table.LAYOUTS)[turn % len(table.LAYOUTS)], "dense"]
    thorough = table.base_name(overload) in table.THOROUGH
    dtypes = dtypes_of(gpu) if thorough else FLOATS
    for step, layout in enumerate(layouts if thorough else layouts[:1]):
        dtype = dtypes[(turn + 5 * step) % len(dtypes)]
        check(overload, table.arguments(overload, dtype, large(gpu), layout), gpu, dtype)


@pytest.mark.parametrize("layout", table.LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.int64], ids=str)
def test_every_layout_in_vector_kernels(layout, dtype, gpu):
    for overload, odd in itertools.product(
        (tk.add.Tensor, tk.lt.Tensor, tk.sum.dim_IntList), (True, False)
    ):
        check(overload, table.arguments(overload, dtype, large(gpu, odd), layout), gpu, dtype)


@pytest.mark.parametrize("overload", WRITING, ids=str)
def test_writing_forms_touch_only_their_output(overload, device):
    for dtype in (torch.int32, torch.float32):
        arguments = table.arguments(overload, dtype, SMALL, "cropped")
        written = "self"
        if table.is_out(overload):
            natural = call(table.twin(overload), arguments | {"out": torch.empty(0, dtype=dtype)})
            shape = SMALL if isinstance(natural, type) else natural.shape
            written, arguments["out"] = "out", strided(shape, dtype, step=2, offset=9)
        ours, theirs = move(arguments, device), move(arguments, "cpu")
        got, want = call(overload, ours), call(table.twin(overload), theirs)
        assert got is (want if isinstance(want, type) else ours[written])
        exact = table.is_exact(overload, dtype)
        assert_same(whole(ours[written]), whole(theirs[written]), exact=exact)
        assert (ours[written]._version > 0) or isinstance(want, type)


@pytest.mark.parametrize(
    "layout", ["misaligned", "cropped", "stepped", "transposed", "channels_last"]
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32], ids=str)
def test_sentinels_survive_vector_kernels(layout, dtype, gpu):
    for shape in (large(gpu), large(gpu, odd=False)):
        x, y = strided(shape, dtype), strided(shape[-1:], dtype)
        out = table.LAYOUTS[layout](shape, dtype, 1)
        ours = move(out, gpu)
        tk.add(move(x, gpu), move(y, gpu), out=ours)
        torch.add(x, y, out=out)
        assert_same(whole(ours), whole(out))


@pytest.mark.parametrize("name", ["add", "maximum", "lt", "copy"])
def test_every_pair_of_dtypes(name, device):
    for first, second in itertools.product(dtypes_of(device), repeat=2):
        if name != "copy" and (REAL_DTYPES + dtypes_of(device)).index(first) % 3 != len(name) % 3:
            continue
        x, y = random((33,), first), random((33,), second)
        if name == "copy" and first == torch.uint8 and y.is_floating_point():
            y = y.abs()
        want = outcome(getattr(torch.ops.aten, name), x, y)
        assert_same(outcome(getattr(tk, name), x.to(device), y.to(device)), want)


@pytest.mark.parametrize("overload", [o for o in WRITING if table.is_out(o)], ids=str)
def test_out_dtypes_are_taken_or_refused_as_in_aten(overload, gpu):
    """Empty tensors, so that this needs no kernel."""
    for dtype, out in itertools.product([*REAL_DTYPES[::2], torch.int64], repeat=2):
        arguments = table.arguments(overload, dtype, (1, 0, 1, 1)) | {
            "out": torch.empty(0, dtype=out)
        }
        one = table.arguments(overload, dtype, (1, 1, 1, 1)) | {"out": torch.empty(0, dtype=out)}
        want = reference(overload, one, gpu)
        if isinstance(want, type):
            # Where the input's dtype is wrong too, we name that fault, with a NotImplementedError.
            assert issubclass(call(overload, move(arguments, gpu)), want), (dtype, out)
        else:
            assert not isinstance(call(overload, move(arguments, gpu)), type), (dtype, out)


@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_meta(overload):
    arguments = move(table.arguments(overload, torch.float32, SMALL, "transposed"), "meta")
    got, want = call(overload, arguments), call(table.twin(overload), arguments)
    assert got is want or (got.is_meta, got.shape, got.dtype) == (True, want.shape, want.dtype)
