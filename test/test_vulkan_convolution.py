"""Convolutions on Vulkan. Whole numbers add up exactly in any order, so answers are equal."""

import pytest
import torch
import torch.nn.functional as F
from support import exact, needs_vulkan

import tkops

pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]

# The input's shape, the weight's, and the options.
LAYERS = {
    "three_by_three": ([2, 12, 9, 11], [20, 12, 3, 3], {"padding": [1]}),
    "pointwise": ([3, 24, 6, 6], [16, 24, 1, 1], {}),
    "shortcut": ([2, 8, 9, 9], [12, 8, 1, 1], {"stride": [2]}),
    "halving": ([2, 6, 11, 12], [9, 6, 3, 3], {"stride": [2], "padding": [1]}),
    "patches": ([2, 3, 18, 16], [10, 3, 4, 4], {"stride": [4]}),
    "depthwise": ([2, 6, 10, 9], [6, 1, 3, 3], {"padding": [1], "groups": 6}),
    "grouped": ([2, 10, 50], [14, 5, 4], {"stride": [3], "dilation": [2], "groups": 2}),
    "shared_factor": ([1, 5, 90], [6, 5, 3], {"stride": [4], "dilation": [6], "padding": [7]}),
    "volume": ([1, 4, 5, 6, 7], [6, 4, 2, 3, 3], {"padding": [0, 1, 2], "dilation": [2, 1, 1]}),
    "transposed": (
        [2, 8, 5, 6],
        [8, 3, 3, 4],
        {"transposed": True, "stride": [1, 2], "padding": [1], "extra": [0, 1], "groups": 2},
    ),
}


def convolve(x, weight, bias, stride=(1,), padding=(0,), dilation=(1,), extra=(0,), **rest):
    transposed, groups = rest.get("transposed", False), rest.get("groups", 1)
    return torch.convolution(x, weight, bias, stride, padding, dilation, transposed, extra, groups)


def check_with_gradients(name, dtype=torch.float32, memory_format=torch.contiguous_format):
    x, weight, options = LAYERS[name]
    channels = weight[1] * options["groups"] if options.get("transposed") else weight[0]
    given = [exact(shape).contiguous(memory_format=memory_format) for shape in (x, weight)]
    given.append(exact([channels]))

    def results(device, dtype):
        leaves = [t.to(device, dtype, copy=True).requires_grad_() for t in given]
        output = convolve(*leaves, **options)
        torch.manual_seed(1)
        return output, *torch.autograd.grad(output, leaves, exact(output.shape).to(output))

    for got, want in zip(results("vulkan", dtype), results("cpu", torch.float32), strict=True):
        torch.testing.assert_close(got.cpu(), want.to(dtype), rtol=0, atol=0)
        assert got.dim() == 1 or got.is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize("name", LAYERS)
def test_forward_and_backward(name):
    check_with_gradients(name)


@pytest.mark.parametrize("name", ["three_by_three", "depthwise"])
def test_channels_last(name):
    check_with_gradients(name, memory_format=torch.channels_last)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_other_dtypes(dtype):
    check_with_gradients("three_by_three", dtype)


@pytest.mark.parametrize("name", ["three_by_three", "depthwise"])
def test_the_chain_after_it_is_its_epilogue(name):
    x, weight, options = LAYERS[name]

    @tkops.fuse
    def block(x, weight, scale):
        return (convolve(x.abs(), weight, None, **options) * scale).relu_()

    given = exact(x), exact(weight), exact([weight[0], 1, 1])
    moved = [t.to("vulkan") for t in given]
    assert torch.equal(block(*moved).cpu(), block(*given))
    assert block.explain(*moved).groups == [["abs"], ["convolution", "mul", "relu_"]]


def test_an_empty_batch_has_gradients_of_zero():
    layer = torch.nn.Conv2d(3, 4, 3, padding=1, device="vulkan")
    output = layer(torch.empty(0, 3, 5, 5, device="vulkan"))
    output.sum().backward()
    assert output.shape == (0, 4, 5, 5)
    assert not layer.weight.grad.any()
    assert not layer.bias.grad.any()


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (torch.ones(4, 2, 3, 3), "to have 2 channels"),
        (torch.ones(4, 3, 7, 7), "Kernel size can't be greater"),
        (torch.ones(4, 3, 0, 3), "greater than zero"),
        (torch.ones(4, 3, 3, 3).half(), "should be the same"),
    ],
)
def test_bad_weights_raise(weight, message):
    with pytest.raises(RuntimeError, match=message):
        F.conv2d(torch.ones(1, 3, 5, 5, device="vulkan"), weight.to("vulkan"))
