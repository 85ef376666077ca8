"""A fused function gives the unfused answer, whatever happens while its arithmetic waits."""

import pytest
import torch
from random_programs import assert_same_when_fused, default_dtype
from support import assert_same, needs_cuda, needs_vulkan, run_python, tk, with_test_layer
from torch.autograd import forward_ad

import tkops


@pytest.mark.parametrize("batch", range(4))
def test_random_programs(batch, device):
    count = 60 if device == "cpu" else 2
    with tkops.accelerate():  # so that both runs take our kernels on CUDA
        for seed in range(batch * count, (batch + 1) * count):
            assert_same_when_fused(seed, device)


def test_zero_tensors(device):
    def gradient(x):
        y = torch.add(torch.ones(2, 4, device=device), x, alpha=3).sgn()
        return torch.autograd.grad(y.sum(), x)[0]

    def tangent(x):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x.detach(), x.detach() + 1)
            return forward_ad.unpack_dual(torch.addcmul(dual, x, x, value=3)).tangent

    x = torch.ones(4, device=device, requires_grad=True)
    assert tkops.fuse(gradient)(x).tolist() == [0] * 4
    assert tkops.fuse(tangent)(x).tolist() == [2] * 4


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x / 3 + 1,
        lambda x: x.sqrt(),
        lambda x: (x + (1 << 24)) > (1 << 24) + 0.5,
        lambda x: (x + (1 << 24)).gt_((1 << 24) + 0.5),
        lambda x: tk.where(x > 2, 0.1, 0.2),
        lambda x: torch.scalar_tensor(0.1, device=x.device) * x,
    ],
)
def test_a_call_keeps_the_default_dtype_that_it_had(call, device):
    def function(x):
        with default_dtype(torch.float64):
            return call(x)

    x = torch.arange(1, 6).to(device)
    assert_same(tkops.fuse(function)(x), function(x))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x // 0,
        lambda x: x // (x - 1),
        lambda x: (x > 1).abs(),
        lambda x: x.half().clamp(max=1e9),
        lambda x: x.to(torch.int8).masked_fill(x > 1, x.sum() * 1000),
    ],
)
def test_an_error_of_the_cpus_kernel_comes_from_its_call(call):
    @tkops.fuse
    def function(x):
        before = x + 1
        with pytest.raises(RuntimeError, match=r"ZeroDivision|not implemented|without overflow"):
            call(x)
        return before * 2

    assert function(torch.arange(1, 4)).tolist() == [4, 6, 8]


def test_a_number_that_only_the_cpu_takes():
    assert tkops.fuse(lambda x: x**1e39)(torch.arange(3)).tolist() == [0, 1, float("inf")]


@needs_vulkan
def test_an_error_for_a_dtype_that_the_device_lacks_comes_from_its_call():
    run_python(
        """
        import pytest, torch, tkops

        @tkops.fuse
        def function(x, exotic):
            before = x + 1
            with pytest.raises(NotImplementedError, match="shaderFloat64"):
                torch.ops.tk.mul(exotic, 3)
            return before.tolist() + x.to(torch.complex64).tolist()

        for dtype in (torch.float64, torch.complex128):
            x = torch.ones(1, device="vulkan")
            assert function(x, torch.ones(1, dtype=dtype).to("vulkan")) == [2, 1]
        """,
        **with_test_layer(minimal=1),
    )


def test_a_chain_that_fails_spoils_only_what_needs_it(device):
    kept = {}

    @tkops.fuse
    def function(x):
        kept["before"] = x + 1
        kept["huge"] = x.expand(1 << 50, 1) * 2
        kept["after"] = x + 2

    with pytest.raises(RuntimeError, match="allocate"):
        function(torch.ones(1, device=device))
    assert (kept["before"].item(), kept["after"].item()) == (2, 3)
    with pytest.raises(RuntimeError, match=r"(?s)has no value.*allocate"):
        kept["huge"][0].item()


def test_a_chain_is_launched_before_a_stream_is_waited_for():
    def function(x):
        y = x * 2
        torch.Stream("cpu").synchronize()
        return y

    assert tkops.fuse(function).explain(torch.ones(3)).splits == [
        "synchronize needs the work to be in its stream"
    ]


@needs_cuda
def test_streams_and_events_within_a_fused_function():
    side, ready = torch.cuda.Stream(), torch.cuda.Event()

    @tkops.fuse
    def function(x):
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            y = x.fill_(1) * 2
            ready.record()
            return y

    x = torch.zeros(1 << 20, device="cuda")
    torch.cuda.synchronize()
    y = function(x)
    ready.wait()
    assert y.unique().tolist() == [2]
