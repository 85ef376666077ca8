"""PyTorch's own sample, reference and error inputs for the tk operators."""

import itertools

import pytest
import table
import torch
from support import assert_same, move, outcome, tk
from torch.testing._internal.common_methods_invocations import op_db

# The unary and dim-wise max and min are other operators that share a name.
INFOS = [
    info for info in op_db if info.name in table.NAMES and "reduction" not in info.variant_test_name
]
DTYPES = [torch.bool, torch.int32, torch.float32]


def samples(info, dtype):
    """The reference inputs begin with the samples, and go on to thousands for some operators."""
    return itertools.islice(info.reference_inputs("cpu", dtype), 150)


def divides_an_integer_by_zero(info, sample):
    divisor = (
        torch.as_tensor(sample.args[0]) if "div" in info.name and info.name != "addcdiv" else None
    )
    return divisor is not None and not divisor.is_floating_point() and bool((divisor == 0).any())


def is_refused(args, device):
    """Vulkan has no complex arithmetic."""
    numbers = (torch.as_tensor(a) for a in args if isinstance(a, torch.Tensor | complex))
    return device == "vulkan" and any(number.is_complex() for number in numbers)


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_reference_inputs(info, device):
    for dtype in (dtype for dtype in DTYPES if info.supports_dtype(dtype, "cpu")):
        for sample in samples(info, dtype):
            args = (sample.input, *sample.args)
            if info.name == "where":
                args = (args[1], args[0], args[2])
            want = outcome(info.op, sample.input, *sample.args, **sample.kwargs)
            if isinstance(want, type) and divides_an_integer_by_zero(info, sample):
                continue  # only the CPU can raise from within a kernel
            if is_refused(args, device) and not isinstance(want, type) and want.numel() > 0:
                want = NotImplementedError
            got = outcome(
                getattr(tk, info.name), *move(args, device), **move(sample.kwargs, device)
            )
            assert_same(got, want, exact=False)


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
        if info.name in ("max", "min") and isinstance(args[1], int):
            want = TypeError  # torch's take the number for a dim, which is another operator
        if info.name == "masked_fill" and torch.is_tensor(args[2]) and is_refused(args, device):
            want = NotImplementedError  # the CPU's error depends on the value in the tensor
        got = outcome(getattr(tk, info.name), *move(args, device), **move(sample.kwargs, device))
        assert got is want, sample.summary()
