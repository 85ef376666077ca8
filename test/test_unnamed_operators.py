"""The elementwise rows that have no tk name, reached by aten's, against the CPU."""

import pytest
import table
import torch
from support import FLOATS, assert_same, move, outcome, strided, words

import tkops

ACTIVATIONS = words("threshold leaky_relu hardtanh hardsigmoid hardswish hardshrink softshrink")
ACTIVATIONS += words("sigmoid tanh gelu silu mish softplus elu log_sigmoid logit _prelu_kernel")
NAMES = [
    *(f"{name}_backward" for name in ACTIVATIONS),
    *words("_prelu_kernel hardshrink softshrink celu logit copysign nextafter fmax fmin xlogy"),
    *words("logaddexp logaddexp2 hypot atan2 asin acos atan sinh cosh asinh acosh atanh erfinv"),
    *words("bitwise_left_shift bitwise_right_shift __lshift__ __rshift__"),
]
SHAPE = (2, 3, 4, 5)
OTHERS = {"self_is_result": False, "is_result": True, "eps": 0.125}


def first_overload(name):
    packet = getattr(torch.ops.aten, name)
    return getattr(packet, "Tensor" if "Tensor" in packet.overloads() else "default")


def arguments_for(overload, dtype):
    given = table.arguments(overload, dtype, SHAPE, "transposed")
    return given | {a.name: OTHERS[a.name] for a in overload._schema.arguments if a.name in OTHERS}


def results(function, arguments):
    got = outcome(function, **arguments)
    return got if isinstance(got, tuple) else (got,)


@pytest.mark.parametrize(("turn", "name"), enumerate(NAMES), ids=NAMES)
def test_values_strides_and_errors(turn, name, device):
    """In an integer dtype and, in turn, a floating-point one."""
    overload = first_overload(name)

    for dtype in (torch.int16, FLOATS[turn % len(FLOATS)]):
        given = arguments_for(overload, dtype)
        if name == "log_sigmoid_backward" and dtype.is_floating_point:
            given["buffer"] = torch.ops.aten.log_sigmoid_forward(given["self"])[1]
        wanted = results(overload, given)
        if device != "cpu" and dtype.itemsize == 2 and dtype.is_floating_point:
            # Some of the CPU's kernels round several times.
            wide = {key: v.float() if torch.is_tensor(v) else v for key, v in given.items()}
            for want, once in zip(wanted, results(overload, wide), strict=True):
                if torch.is_tensor(want) and name != "nextafter":
                    want.copy_(once)
        ours = results(tkops.fuse(overload), move(given, device))
        for got, want in zip(ours, wanted, strict=True):
            assert_same(got, want, exact=device == "cpu")


@pytest.mark.parametrize("name", ["silu", "mish"])
def test_a_backward_operator_is_one_kernel_and_can_be_differentiated(name, gpu):
    """aten has a composite of these two for devices that lack a kernel."""
    x = strided((9,)).to(gpu)
    backward = getattr(torch.ops.aten, f"{name}_backward")
    assert tkops.fuse(backward).explain(x, x).groups == [[f"{name}_backward"]]

    def second_derivative(t, first):
        return torch.autograd.grad(first(t.requires_grad_()).sum(), t)[0]

    def by_autograd(t):
        result = getattr(torch.nn.functional, name)(t)
        return torch.autograd.grad(result.sum(), t, create_graph=True)[0]

    want = second_derivative(x.cpu(), by_autograd)
    assert_same(second_derivative(x, by_autograd), want, exact=False)
    if gpu == "vulkan":  # PyTorch's own kernels have no derivative
        got = second_derivative(x, lambda t: backward(torch.ones_like(t), t))
        assert_same(got, want, exact=False)
