"""Runs a sample of PyTorch's OpInfo database on the CPU and on a device, and compares the two."""

import contextlib
import random

import numpy as np
import torch
from support import move
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import tkops

SAMPLES = 24  # of each operator, unless all are asked for

# They raise on the CPU, and all that is checked is that they raise the same on Vulkan.
CUDA_ONLY = ("jiterator", "torch._scaled_mm", "torch.ops.aten._flash", "torch.ops.aten._efficient")

# Their results are whatever the memory held.
UNINITIALIZED = {"empty", "empty_like", "empty_permuted", "empty_strided"}
UNINITIALIZED |= {"new_empty", "new_empty_strided"}

# Vulkan draws other numbers than the CPU for these. test_vulkan_random.py checks those numbers.
DRAWN = {"bernoulli", "cauchy", "exponential", "geometric", "log_normal", "multinomial", "normal"}
DRAWN |= {"rand", "randint", "randn", "random", "randperm", "uniform"}


class DrawsFrom(TorchDispatchMode):
    """Gives the CPU a device's random numbers, so that what is made of them can be compared."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = operator.overloadpacket.__name__.removesuffix("_like").rstrip("_")
        if name not in DRAWN or kwargs.get("generator"):  # as noise_like() passes
            return operator(*args, **kwargs)
        moved_args, moved_kwargs = move((args, kwargs), self.device)
        if "device" in kwargs:
            moved_kwargs["device"] = self.device
        state = torch.get_rng_state()
        result = operator(*args, **kwargs)
        torch.set_rng_state(state)
        return result.copy_(operator(*moved_args, **moved_kwargs))


# As on CUDA, these keep the statistics of 16-bit floats in float32, where the CPU rounds them.
# PyTorch's forward-mode formulas then give a tangent in float32 too.
WIDE_STATISTICS = {"native_layer_norm", "native_batch_norm", "_native_batch_norm_legit"}
WIDE_STATISTICS |= {"_batch_norm_with_update"}
WIDE_TANGENTS = {f"nn.functional.{kind}_norm" for kind in ("layer", "batch", "instance", "rms")}
NORMS = WIDE_STATISTICS | WIDE_TANGENTS

# They may pick any of several equal elements, and in 16 bits random elements are often equal.
ANY_OF_EQUALS = {"kthvalue", "median", "nanmedian", "msort", "topk"}


def dtypes_of(info, full=False):
    """An operator that takes no real floats gets a dtype that it does take."""
    taken = info.supported_dtypes("cpu") or info.supported_dtypes("cuda")
    narrow = [dtype for dtype in (torch.float16, torch.bfloat16) if dtype in taken]
    floats = [torch.float32] * (torch.float32 in taken) + (narrow if full else narrow[:1])
    others = (torch.int64, torch.complex64, torch.float8_e4m3fn)
    return floats or [dtype for dtype in others if dtype in taken][:1]


def samples_of(info, dtype):
    """The same in every process."""
    seed()
    samples = list(info.sample_inputs_func(info, "cpu", dtype, has_gradient(info, dtype)))
    if info.name in ANY_OF_EQUALS and dtype.itemsize == 2:
        for sample in samples:
            sample.input = untied(sample.input)
    return samples


def spread(samples):
    if len(samples) <= SAMPLES:
        return samples
    return [samples[(2 * n + 1) * len(samples) // (2 * SAMPLES)] for n in range(SAMPLES)]


def untied(x):
    """Neighbouring 16-bit floats, in the order of `x`."""
    ranks = x.flatten().argsort().argsort().view(x.shape).short()
    return (x.new_ones(()).view(torch.int16) + ranks).view(x.dtype).requires_grad_(x.requires_grad)


def error_samples_of(info):
    seed()
    errors = info.error_inputs_func(info, "cpu") if info.error_inputs_func else []
    return [error.sample_input for error in errors]


def has_gradient(info, dtype):
    return info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")


def ways_to_call(info, dtype):
    applies = {
        forward: True,
        backward: has_gradient(info, dtype),
        tangent: has_gradient(info, dtype) and info.supports_forward_ad,
        in_place: info.inplace_variant is not None,
        out: info.supports_out,
    }
    return [way for way in applies if applies[way]]


def seed():
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def arguments_on(device, info, sample):
    """Fresh copies of the sample's arguments. A tensor that is passed twice is copied once."""
    copies = {}

    def place(value):
        if isinstance(value, str | torch.device) and str(value) == "cpu":
            return device
        if not isinstance(value, torch.Tensor):
            return value
        if value.layout != torch.strided:
            return value.detach().to(device).requires_grad_(value.requires_grad)
        if id(value) not in copies:
            copies[id(value)] = move(value, device)
        return copies[id(value)]

    args, kwargs = tree_map(place, ([sample.input, *sample.args], dict(sample.kwargs)))
    if info.name == "tensor_split":
        args[1:] = sample.args  # every device wants these on the CPU
    return args, kwargs


def differentiable(value):
    return [tensor for tensor in tensors_in(value) if tensor.requires_grad]


def noise_like(tensor):
    """The same values whatever the tensor's device and precision: bfloat16 holds each exactly."""
    generator = torch.Generator().manual_seed(tensor.numel())
    values = torch.randint(-64, 64, tensor.shape, generator=generator) / 64
    if tensor.is_complex():
        values = torch.complex(values, values.flatten().flip(0).view(tensor.shape))
    return values.to(tensor.dtype).to(tensor.device)


def forward(info, sample, args, kwargs):
    """The results, and the arguments as the call leaves them."""
    return info.op(*args, **kwargs), tensors_in((args, kwargs))


def backward(info, sample, args, kwargs):
    inputs = differentiable((args, kwargs))
    if not inputs:
        return None
    results = differentiable(sample.output_process_fn_grad(info.op(*args, **kwargs)))
    if not results:
        return None
    return torch.autograd.grad(results, inputs, [*map(noise_like, results)], allow_unused=True)


def tangent(info, sample, args, kwargs):
    """Forward mode, in which only the first input has a tangent."""
    inputs = differentiable((args, kwargs))
    if not inputs:
        return None
    dual = torch.autograd.forward_ad
    with dual.dual_level():
        first = dual.make_dual(inputs[0].detach(), noise_like(inputs[0]))
        args, kwargs = tree_map(lambda v: first if v is inputs[0] else v, (args, kwargs))
        results = sample.output_process_fn_grad(info.op(*args, **kwargs))
        return [dual.unpack_dual(result).tangent for result in tensors_in(results)]


@torch.no_grad()
def in_place(info, sample, args, kwargs):
    return info.inplace_variant(*args, **kwargs), args[0]


@torch.no_grad()
def out(info, sample, args, kwargs):
    """Into empty tensors, which the operator has to resize."""
    if "out" in kwargs:
        return None
    result = info.op(*args, **kwargs)
    outputs = [tensor.new_empty(0) for tensor in tensors_in(result)]
    info.op(*args, **kwargs, out=outputs[0] if isinstance(result, torch.Tensor) else outputs)
    return outputs


def attempt(way, info, sample, device, dtype=None):
    """What `way` gives on the device, or the error. `dtype` is the precision for its floats."""
    try:
        args, kwargs = arguments_on(device, info, sample)
        if dtype is not None:
            args, kwargs = tree_map(lambda value: widened(value, dtype), (args, kwargs))
        seed()
        outcome = way(info, sample, args, kwargs)
        if device == "vulkan":
            tkops.vulkan.synchronize()  # which is when a bad index raises
        return outcome
    except Exception as error:
        return error


def is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def widened(value, dtype):
    if isinstance(value, torch.Tensor) and is_inexact(value):
        wide = dtype.to_complex() if value.is_complex() else dtype
        return value.detach().to(wide).requires_grad_(value.requires_grad)
    return dtype if isinstance(value, torch.dtype) and value.is_floating_point else value


def compare(way, info, sample, device):
    """Raises AssertionError unless the device gives what the CPU does."""
    got = attempt(way, info, sample, device)
    try:
        assert_like_cpu(got, way, info, sample)
    except AssertionError:  # a mode is slow, and changes how aten builds some operators
        if isinstance(got, Exception):
            raise
        if sample.kwargs.get("dropout_p"):  # only aten's own attention draws where a mode can see
            with sdpa_kernel(SDPBackend.MATH):
                got = attempt(way, info, sample, device)
        with DrawsFrom(device):
            assert_like_cpu(got, way, info, sample)


def assert_like_cpu(got, way, info, sample):
    want = attempt(way, info, sample, "cpu")
    if isinstance(want, Exception) or isinstance(got, Exception):
        assert type(got) is type(want), f"gave {brief(got)}, not {brief(want)}"
        return
    pairs = zip(tree_leaves(got), tree_leaves(want), strict=True)
    for index, (ours, theirs) in enumerate(pairs):
        if not isinstance(theirs, torch.Tensor):
            if ours is not theirs:
                torch.testing.assert_close(ours, theirs, equal_nan=True)
            continue
        assert isinstance(ours, torch.Tensor), f"gave {ours!r} for a tensor"
        if is_wider_on_gpus(way, info, index) and ours.dtype == torch.float32:
            ours = ours.to(theirs.dtype)
        assert ours.dtype == theirs.dtype, f"gave {ours.dtype}, not {theirs.dtype}"
        assert ours.shape == theirs.shape, f"gave {ours.shape}, not {theirs.shape}"
        if way not in (backward, tangent):
            assert strides(ours) == strides(theirs), f"gave {ours.stride()}, not {theirs.stride()}"
        if info.name in UNINITIALIZED:
            continue
        ours, theirs = ours.detach().cpu(), theirs.detach().cpu()  # a sample may name CUDA
        try:
            torch.testing.assert_close(ours, theirs, equal_nan=True)
        except AssertionError:
            exact = attempt(way, info, sample, "cpu", torch.float64)
            if isinstance(exact, Exception) or not is_inexact(theirs):
                raise
            assert_as_accurate(ours, theirs, tree_leaves(exact)[index].detach(), info.name)


def is_wider_on_gpus(way, info, index):
    if way is tangent:
        return info.name in NORMS
    return way is not backward and info.name in WIDE_STATISTICS and index in (1, 2)


def assert_as_accurate(ours, theirs, exact, name):
    """Where terms cancel, two right answers that round in another order are far apart.

    Each is then held against float64. The worst errors of two such answers differ by a small
    factor, and less in 16 bits, where the last roundings outweigh the order of a sum.
    """
    with contextlib.suppress(AssertionError):  # it may be only the CPU that is far off
        torch.testing.assert_close(ours, exact.to(ours.dtype), equal_nan=True)
        return
    finite = theirs.isfinite()
    torch.testing.assert_close(ours[~finite], theirs[~finite], equal_nan=True)
    exact = exact[finite]
    our_error, their_error = ((t[finite] - exact).abs().max().item() for t in (ours, theirs))
    rounding = torch.finfo(theirs.dtype).eps ** 0.5 * exact.abs().max().item()
    errors = f"off by {our_error}, and the CPU by {their_error}"
    # If neither is near, float64 has answered another question, such as another random draw.
    # But a norm draws nothing, and over two elements its gradient is no larger than its rounding.
    assert min(our_error, their_error) <= rounding or name in NORMS, errors
    assert our_error <= (2 if theirs.itemsize == 2 else 4) * their_error, errors


def strides(tensor):
    """Those that place any element."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in pairs if size > 1 and tensor.numel() > 0]


def brief(outcome):
    return repr(outcome)[:300] if isinstance(outcome, Exception) else "a result"
