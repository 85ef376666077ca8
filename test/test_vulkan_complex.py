"""Complex numbers on Vulkan, against the CPU."""

import itertools
import math

import opinfo
import pytest
import torch
from support import COMPLEX, assert_same, check_fused, needs_vulkan, random, strided, words
from torch.testing._internal.common_methods_invocations import op_db

import tkops

V = "vulkan"
pytestmark = [
    needs_vulkan,
    pytest.mark.usefixtures("no_trips"),
    pytest.mark.filterwarnings("ignore:Casting complex values to real"),
]

NAMES = words("add mul div neg abs sgn angle conj_physical reciprocal eq where lerp")
NAMES += words("sqrt rsqrt exp exp2 expm1 log log2 log10 log1p pow sin cos tan tanh sigmoid")
NAMES += words("sum mean prod var cumsum index_add masked_scatter tril unfold mm vdot")
INFOS = {info.name: info for info in reversed(op_db)}


@pytest.mark.parametrize(("turn", "name"), enumerate(NAMES), ids=NAMES)
def test_values_and_gradients(turn, name):
    """Every third operator takes complex128."""
    info, dtype = INFOS[name], COMPLEX[turn % 3 == 0]
    samples = list(info.sample_inputs_func(info, "cpu", dtype, info.supports_autograd))
    sample = max(samples, key=lambda sample: min(sample.input.numel(), 20))
    assert not isinstance(opinfo.attempt(opinfo.forward, info, sample, "cpu"), Exception)
    for way in (opinfo.forward, opinfo.backward):
        opinfo.compare(way, info, sample, V)


@pytest.mark.parametrize("name", words("abs angle sqrt exp log isnan isinf nan_to_num"))
def test_zeros_infinities_and_nans(name):
    parts = [0.0, -0.0, 1.5, -1.5, math.inf, -math.inf, math.nan]
    x = torch.tensor([complex(*pair) for pair in itertools.product(parts, repeat=2)])
    function = getattr(torch, name)
    got, want = function(x.to(V)).cpu(), function(x)
    if want.is_complex():
        got, want = torch.view_as_real(got), torch.view_as_real(want)
    assert_same(got, want, exact=False)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float16, *COMPLEX])
def test_casts(dtype):
    x = torch.tensor([0, 2j, 3.7, 1.5 - 1j, 100 + 0.1j], dtype=torch.complex128)
    assert_same(x.to(V).to(dtype), x.to(dtype))
    assert_same(x.to(dtype).to(V).cfloat(), x.to(dtype).cfloat())


def test_lazy_conjugates_are_read_and_written():
    def function(x):
        out = torch.empty_like(x)
        torch.sub(x.conj(), x._neg_view(), out=out.conj())
        return out.conj_physical_()

    x = random((3, 7), torch.complex64)
    assert_same(function(x.to(V)), function(x))


def test_vector_kernels():
    x, y = strided((70, 67), torch.complex64, order=(1, 0)), strided((70, 67), torch.complex64)
    for function in (torch.mul, lambda x, y: x.mean(1), lambda x, y: y.cdouble().cumsum(1)):
        assert_same(function(x.to(V), y.to(V)), function(x, y), exact=False)


def rotate(x, angles):
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(-2)


@pytest.mark.parametrize("wrap", [lambda function: function, tkops.fuse], ids=["plain", "fused"])
def test_rotary_embeddings(wrap):
    def results(device):
        inputs = [t.to(device).requires_grad_() for t in (x, angles)]
        y = wrap(rotate)(*inputs)
        return y, *torch.autograd.grad(y, inputs, weights.to(device))

    x, angles, weights = random((2, 5, 8)), random((5, 4)), random((2, 5, 8))
    assert_same(results(V), results("cpu"), exact=False)


def test_a_chain_is_one_kernel():
    def chain(real, imag):
        return (torch.complex(real, imag) * (1 + 2j) / 3).abs()

    check_fused(chain, random((9,)).to(V), random((9,)).to(V), groups=1)


@pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")
def test_of_a_spectrum_only_the_transforms_go_to_the_cpu(monkeypatch):
    def results(x):
        spectrum = torch.fft.rfft(x.requires_grad_()).abs()
        return spectrum, *torch.autograd.grad(spectrum.sum(), x)

    monkeypatch.delenv("TK_VULKAN_FALLBACK")
    tkops.vulkan.reset_fallback_counts()
    x = random((3, 16))
    assert_same(results(x.to(V)), results(x), exact=False)
    assert tkops.vulkan.fallback_counts() == {"aten::_fft_r2c": 1, "aten::_fft_c2c": 1}
