"""PyTorch's own sample, reference and error inputs for the tk operators."""

import itertools
import re

import pytest
import table
import torch
from support import ERRORS, assert_same, move, outcome, tk
from torch.testing._internal.common_methods_invocations import op_db

INFOS = [info for info in op_db if info.name in table.NAMES]
FEW_ELEMENTS = 10_000

# Those that come from aten's own checks, or from a back end, and so do not name the operator.
SHARED_ERRORS = "|".join(
    [
        "must match the size of tensor",
        "single memory location",
        "without overflow",
        "[Dd]imension",
        "appears multiple times",
    ]
)


def samples(info):
    """The reference inputs begin with the samples, and go on to thousands for some operators.

    Most operators take the dtypes in turn, and leave out the largest tensors.
    """
    turn = len(info.name)  # which stays as the table grows
    exact, narrow = [torch.bool, torch.int32], (torch.float16, torch.bfloat16)[turn % 2]
    if info.name in table.THOROUGH:
        dtypes, with_large = [*exact, narrow, torch.float32], [*exact, torch.float32]
    else:
        dtypes, with_large = [exact[turn // 2 % 2], narrow, torch.float32], []
    for dtype in dtypes:
        if not info.supports_dtype(dtype, "cpu"):
            continue
        count = 150 if dtype in with_large else 40
        for sample in itertools.islice(info.reference_inputs("cpu", dtype), count):
            if dtype in with_large or torch.as_tensor(sample.input).numel() <= FEW_ELEMENTS:
                yield sample


def ours(info, args, kwargs, device):
    """An error must be the operator's own, which names it, or one that aten has too."""
    try:
        return getattr(tk, info.name)(*move(args, device), **move(kwargs, device))
    except ERRORS as error:
        if device != "cpu" and not re.search(rf"{info.name}_?\(\)|{SHARED_ERRORS}", str(error)):
            raise
        return next(kind for kind in ERRORS if isinstance(error, kind))


def divides_an_integer_by_zero(info, sample):
    divides = info.name in ("div", "floor_divide", "remainder", "fmod")
    divisor = torch.as_tensor(sample.args[0]) if divides else None
    return divisor is not None and not divisor.is_floating_point() and bool((divisor == 0).any())


def follow_cuda(info, args, kwargs, want):
    """Mends the CPU's result where its kernel is the less exact."""

    def exact():
        wide = (torch.as_tensor(arg, dtype=torch.float64) for arg in args)
        return info.op(*wide, **kwargs).to(want.dtype)

    if info.name in ("fmod", "remainder"):  # it gives NaN where the quotient overflows
        want.copy_(torch.where(want.isnan(), exact(), want))
    if "alpha" in kwargs and want.itemsize == 2:  # it rounds the product
        want.copy_(exact())
    if info.name == "log_softmax" and want.itemsize == 2:  # it rounds the logarithm of the sum
        want.copy_(args[0].float().log_softmax(args[1]))


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_reference_inputs(info, device):
    for sample in samples(info):
        args = (sample.input, *sample.args)
        if info.name == "where":
            args = (args[1], args[0], args[2])
        want = outcome(info.op, sample.input, *sample.args, **sample.kwargs)
        if isinstance(want, type) and divides_an_integer_by_zero(info, sample):
            continue  # only the CPU can raise from within a kernel
        if device != "cpu" and torch.is_tensor(want) and want.is_floating_point():
            follow_cuda(info, args, sample.kwargs, want)
        assert_same(ours(info, args, sample.kwargs, device), want, exact=False)


@pytest.mark.parametrize(
    "info", [info for info in INFOS if info.error_inputs_func], ids=lambda info: info.full_name
)
def test_error_inputs(info, device):
    for error in info.error_inputs("cpu"):
        sample = error.sample_input
        args = (sample.input, *sample.args)
        want = outcome(info.op, *args, **sample.kwargs)
        if not isinstance(want, type):
            continue  # PyTorch expects some of its own to fail
        if isinstance(sample.kwargs.get("out"), tuple):  # in torch.ops each has a name
            names = (a.name for a in getattr(tk, info.name).out._schema.arguments if a.is_out)
            sample.kwargs.update(zip(names, sample.kwargs.pop("out"), strict=True))
        value = args[2] if info.name == "masked_fill" else None
        if device != "cpu" and torch.is_tensor(value) and value.is_complex():
            want = NotImplementedError  # the CPU's error depends on the value in the tensor
        assert ours(info, args, sample.kwargs, device) is want, sample.summary()
