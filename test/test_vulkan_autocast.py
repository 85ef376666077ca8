"""Mixed precision on Vulkan. PyTorch's own kernels for CUDA's autocast, which run on fake tensors
with no GPU, say what the dtypes must be."""

import copy
import threading

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, needs_vulkan, random, run_python, tk
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils.checkpoint import checkpoint

import tkops

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")]
narrow_dtypes = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)

# Of a float32 and a 16-bit matrix.
CALLS = {
    "linear": lambda wide, narrow: F.linear(wide, narrow, wide[0]),
    "convolution": lambda wide, narrow: F.conv1d(wide[None], wide[:, :, None]),
    "list": lambda wide, narrow: torch.einsum("ij,jk", wide, narrow),
    "attention": lambda wide, narrow: F.scaled_dot_product_attention(wide, narrow, wide),
    "double": lambda wide, narrow: wide.double() @ wide.double(),
    "out": lambda wide, narrow: torch.mm(wide, wide, out=torch.empty_like(wide)),
    "exp": lambda wide, narrow: narrow.exp(),
    "layer_norm": lambda wide, narrow: F.layer_norm(narrow, (4,), wide[0]),
    "softmax": lambda wide, narrow: narrow.softmax(1),
    "given dtype": lambda wide, narrow: narrow.sum(0, dtype=narrow.dtype),
    "integers": lambda wide, narrow: narrow.int().sum(),
    "norm": lambda wide, narrow: torch.ops.aten.norm.Scalar(narrow),
    "promoted": lambda wide, narrow: torch.tensordot(narrow, wide),
    "not promoted": lambda wide, narrow: torch.addcmul(narrow, narrow, narrow),
    "unlisted": lambda wide, narrow: narrow.relu(),
    "tk": lambda wide, narrow: tk.pow(narrow, 2),
}


def dtypes_on_cuda(dtype):
    before = torch.get_autocast_dtype("cuda")
    torch.set_autocast_dtype("cuda", dtype)
    torch.set_autocast_enabled("cuda", True)
    try:
        with FakeTensorMode():
            pair = [torch.empty(4, 4, device="cuda", dtype=d) for d in (torch.float32, dtype)]
            return {name: call(*pair).dtype for name, call in CALLS.items()}
    finally:
        torch.set_autocast_enabled("cuda", False)
        torch.set_autocast_dtype("cuda", before)


@narrow_dtypes
def test_dtypes_are_cudas(dtype):
    pair = random((4, 4)).to(V), random((4, 4), dtype).to(V)
    with torch.autocast(V, dtype):
        got = {name: call(*pair).dtype for name, call in CALLS.items()}
    assert got == dtypes_on_cuda(dtype)


def layer(x, weight):
    return (F.linear(x, weight).relu() * 2).exp()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda function: function,
        tkops.fuse,
        lambda function: torch.compile(function, backend="tkops", fullgraph=True),
        lambda function: lambda *args: checkpoint(function, *args, use_reentrant=False),
        lambda function: lambda *args: checkpoint(function, *args, use_reentrant=True),
    ],
    ids=["eager", "fused", "compiled", "checkpointed", "reentrant"],
)
def test_values_and_gradients_are_those_of_casts_by_hand(wrap):
    def with_gradient(y):
        weight.grad = None
        y.sum().backward()
        return y.detach(), weight.grad

    x, weight = (random((4, 4)).div(4).to(V).requires_grad_() for _ in range(2))
    torch.compiler.reset()
    wrapped = wrap(layer)
    for dtype in (torch.float16, torch.float32, torch.bfloat16):
        with torch.autocast(V, dtype, enabled=dtype != torch.float32):
            y = wrapped(x, weight)
        by_hand = (F.linear(x.to(dtype), weight.to(dtype)).relu() * 2).float().exp()
        assert_same(with_gradient(y), with_gradient(by_hand))


def test_compiled_code_sees_the_dtypes():
    def function(x):
        with torch.autocast(x.device.type):
            return x.to((x @ x).dtype), torch.is_autocast_enabled(V)

    torch.compiler.reset()
    y, was_on = torch.compile(function, backend="tkops", fullgraph=True)(torch.ones(4, 4, device=V))
    assert (y.dtype, was_on) == (torch.float16, True)


def test_the_state_is_each_devices_and_each_threads_own():
    x, seen = torch.ones(4, 4, device=V), []
    assert torch.amp.is_autocast_available(V)
    with torch.autocast(V):
        assert torch.is_autocast_enabled(V)
        assert torch.get_autocast_dtype("vulkan:0") == torch.float16
        assert not any(map(torch.is_autocast_enabled, ["cpu", "cuda"]))
        assert (x.cpu() @ x.cpu()).dtype == torch.float32
        with torch.autocast(V, enabled=False):
            assert (x @ x).dtype == torch.float32
        with torch.autocast("cpu"):
            assert ((x @ x).dtype, (x.cpu() @ x.cpu()).dtype) == (torch.float16, torch.bfloat16)
        thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        thread.start()
        thread.join()
    assert not torch.is_autocast_enabled(V)
    assert seen == [(x @ x).dtype] == [torch.float32]
    assert copy.deepcopy(torch.autocast(V))(torch.mm)(x, x).dtype == torch.float16


def test_a_weight_is_cast_once_until_it_changes():
    x, weight = torch.ones(4, 4, device=V).half(), torch.ones(4, 4, device=V, requires_grad=True)

    def cast():
        return torch.mm(x, weight).grad_fn.next_functions[1][0]

    before = tkops.vulkan.memory_allocated()
    with torch.autocast(V):
        with torch.no_grad():
            torch.mm(x, weight)
        assert cast() is cast() is not None
        with torch.no_grad():
            weight.add_(1)
        assert torch.mm(x, weight)[0, 0].item() == 8
        with torch.autocast(V, cache_enabled=False):
            assert cast() is not cast()
    assert tkops.vulkan.memory_allocated() == before


def test_custom_functions():
    seen = []

    class Square(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=V)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @torch.amp.custom_bwd(device_type=V)
        def backward(ctx, gradient):
            seen.append((gradient.float() @ gradient).dtype)
            return gradient

    class Wide(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=V, cast_inputs=torch.float32)
        def forward(ctx, x):
            return x @ x

    with torch.autocast(V, torch.bfloat16):
        y = Square.apply(torch.ones(4, 4, device=V, requires_grad=True))
        assert Wide.apply(y).dtype == torch.float32
    y.sum().backward()
    assert seen == [y.dtype] == [torch.bfloat16]


def test_what_cuda_refuses_is_refused():
    x = torch.full((4,), 0.5, device=V)
    with torch.autocast(V):
        F.binary_cross_entropy(x.cpu(), x.cpu())
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            F.binary_cross_entropy(x, x)
        with pytest.raises(RuntimeError, match="cannot promote a BFloat16"):
            torch.dot(x.bfloat16(), x.half())


def test_switching_it_starts_no_driver():
    run_python("""
        import warnings, torch, tkops
        warnings.simplefilter("error")
        with torch.autocast("cpu"), torch.autocast("vulkan"):
            assert torch.is_autocast_enabled("cpu")
        assert "libvulkan" not in open("/proc/self/maps").read()
    """)
