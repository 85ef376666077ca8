"""What test_vulkan_minimal.py runs on devices that lack shaderInt64, or shaderFloat64 too."""

import itertools
import os
import warnings

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, random, tk
from torch import nn

import tkops

V = "vulkan"

# Around each word's end, and where a float32 has to round. The last but one rounds up only if its
# lowest bit is counted.
SIZES = [0, 1, 2, 7, 31, 32, 33, 63, 64, 2**24 + 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1]
SIZES += [123456789012345, 2**62 + 2**38 + 1, 2**63 - 1]
EDGES = [*SIZES, *(-size for size in SIZES[1:]), -(2**63)]


def arithmetic(a, b):
    return a + b, a - b, a * b, -a, a.abs(), a.sign(), a & b, a | b, a ^ b, ~a, a << b, a >> b


def comparisons(a, b):
    return a == b, a != b, a < b, a <= b, a > b, a >= b, a.maximum(b), a.minimum(b)


def quotients(a, b):
    b = b.where((b != 0) & (b != -1), 3)  # the CPU traps on the least integer over -1
    return a.div(b, rounding_mode="trunc"), a // b, a % b, a.fmod(b), a ** (b % 64)


def casts(a, b):
    return a.bool(), a.byte(), a.int(), a.float(), (b.float() * 0.75).long(), b.int().long()


def check_int64():
    a, b = torch.tensor(list(itertools.product(EDGES, repeat=2))).t().contiguous()
    for function in (arithmetic, comparisons, quotients, casts):
        assert_same(tkops.fuse(function)(a.to(V), b.to(V)), function(a, b))
    for function in (torch.sum, torch.argmin, lambda t: t.cumsum(0)):
        assert_same(function(a.to(V)), function(a))
    draws = torch.randint(2**40, 2**41, (1000,), device=V).cpu()
    assert (draws >> 38).unique().tolist() == [4, 5, 6, 7]


def check_language_model():
    def results(device):
        ids, table = tokens.to(device), weight.to(device).requires_grad_()
        x = F.embedding(ids, table)
        x = F.scaled_dot_product_attention(x, x, x, attn_mask=(ids != 0)[:, None])
        scores = x @ table.t()
        loss = F.cross_entropy(scores[:, :-1].flatten(0, 1), ids[:, 1:].flatten())
        return loss, *torch.autograd.grad(loss, table), scores.argmax(-1)

    tokens = torch.tensor([[3, 1, 4, 1, 5], [2, 7, 10, 0, 0]])
    weight = nn.Embedding(11, 8).weight.detach()
    assert_same(results(V), results("cpu"), exact=False)


def check_complex64():
    x = random((9,), torch.complex64)
    assert_same(x.to(V).exp().abs(), x.exp().abs(), exact=False)


def check_float64_goes_to_the_cpu():
    for dtype in (torch.float64, torch.complex128):
        x = torch.arange(6).to(dtype).to(V)
        assert x[::2].clone().tolist() == [0, 2, 4]
        with pytest.raises(NotImplementedError, match="shaderFloat64"):
            tk.add(x, 1)
        tkops.vulkan.reset_fallback_counts()
        with warnings.catch_warnings(action="ignore"):
            assert (x + 1).cfloat()[-1].item() == 6
        assert tkops.vulkan.fallback_counts() == {"aten::add": 1, "aten::copy_": 1}


def with_float64_alone():
    def there_and_back(a):
        return a.double(), (a.double() * 0.75).long()

    assert not tkops.vulkan.get_device_properties().int64
    os.environ["TK_VULKAN_FALLBACK"] = "error"
    a = torch.tensor(EDGES)
    assert_same(tkops.fuse(there_and_back)(a.to(V)), there_and_back(a))


def without_either():
    properties = tkops.vulkan.get_device_properties()
    assert (properties.int64, properties.float64) == (False, False)
    torch.manual_seed(0)
    check_float64_goes_to_the_cpu()
    os.environ["TK_VULKAN_FALLBACK"] = "error"
    check_int64()
    check_language_model()
    check_complex64()
