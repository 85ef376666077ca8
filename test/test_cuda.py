"""What only CUDA has: streams, graphs, autocast, and accelerate()."""

import itertools
import threading

import pytest
import table
import torch
from support import REAL_DTYPES, assert_same, move, needs_cuda, outcome, random, run_python, tk

import tkops

pytestmark = needs_cuda


def kernels_of(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        function()
        torch.cuda.synchronize()
    return [
        event.name
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
    ]


def are_ours(kernels):
    return bool(kernels) and all(name.startswith("tk_") for name in kernels)


def test_no_operand_takes_a_pass_of_its_own():
    x, y = torch.rand(500, 300, device="cuda").t(), torch.ones(500, dtype=torch.int8, device="cuda")
    assert kernels_of(lambda: tk.add(y._neg_view(), x)) == ["tk_map_neg_add"]
    assert kernels_of(lambda: tk.clamp(x, 0.1, 0.9)) == ["tk_map_maximum_minimum"]
    assert are_ours(kernels_of(lambda: tk.mul(x.requires_grad_(), y)))


def test_a_graph_captures_a_kernels_first_call(tmp_path):
    run_python(
        """
        import torch, tkops
        tk = torch.ops.tk
        x = torch.rand(3000, 1001, device="cuda")
        chain = tkops.fuse(lambda t: (t * t + 1).mean(0))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = tk.add(chain(x), tk.mean(x, [0]))
        x.uniform_()
        graph.replay()
        torch.testing.assert_close(y, (x * x + 1).mean(0) + x.mean(0))
        """,
        TK_CACHE_DIR=str(tmp_path),
    )


def test_side_streams_are_respected():
    x = torch.zeros(1 << 20, device="cuda")
    tk.add(x, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        assert tk.add(x, 1).min().item() == 2


def test_dependent_launches_wait_for_their_inputs():
    x, y = torch.zeros(2, 2048, 2048, device="cuda")
    for _ in range(150):
        tk.add(tk.add(x.t(), 1, out=y).t(), 1, out=x)
    assert x.unique().tolist() == [300]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_a_second_gpu():
    x = torch.rand(1000, device="cuda:1")
    assert_same(tk.mul(x, 2), x * 2)
    assert torch.cuda.current_device() == 0


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_another_gpus_context_may_be_current():
    run_python("""
        import concurrent.futures, torch, tkops
        torch.ones(1, device="cuda:1")  # cuda:0 has no context yet, so it is current only in name
        with concurrent.futures.ThreadPoolExecutor() as pool:
            x = pool.submit(torch.ones, 1000, device="cuda:0").result()
        assert torch.ops.tk.add(x, x).sum().item() == 2000
    """)


def test_a_new_thread_has_a_context():
    x, results = torch.ones(5, device="cuda"), []
    out = torch.empty_like(x)
    thread = threading.Thread(target=lambda: results.append(tk.add(x, x, out=out).tolist()))
    thread.start()
    thread.join()
    assert results == [[2] * 5]


@pytest.mark.parametrize("overload", [o for o in table.OVERLOADS if not table.is_out(o)], ids=str)
def test_autocast(overload):
    arguments = table.arguments(overload, torch.float16, (2, 3, 4, 5))
    with torch.autocast("cuda"):
        got, want = (
            outcome(op, **move(arguments, "cuda")) for op in (overload, table.twin(overload))
        )
    assert got is want or got.dtype == want.dtype


def test_accelerate_switches_on_and_off():
    x = torch.rand(1000, device="cuda", requires_grad=True)

    def step():
        torch.autograd.grad((x * x).clamp(0.1, 0.5), x, x.detach())

    assert not any(name.startswith("tk_") for name in kernels_of(step))
    with tkops.accelerate():
        assert are_ours(kernels_of(step))
        tkops.accelerate().disable()
        assert are_ours(kernels_of(step))
    acceleration = tkops.accelerate()
    assert are_ours(kernels_of(step))
    acceleration.disable()
    acceleration.disable()
    assert not any(name.startswith("tk_") for name in kernels_of(step))


def test_accelerate_leaves_the_rest_to_pytorch():
    x = torch.rand(100, device="cuda")
    with tkops.accelerate():
        assert not are_ours(kernels_of(lambda: x.to(torch.float8_e4m3fn)))
        assert_same(x.cpu().cuda(), x)
        assert_same((x.to_sparse() * 2).to_dense(), x * 2)
        with pytest.raises(RuntimeError, match="must match the size"):
            x + x[:3]


SAME_BITS = {
    "add": lambda x, y: (
        x + y,
        x + 0.3,
        torch.add(x, y, alpha=3),
        torch.add(x, 0.7, alpha=0.3),
        x + torch.tensor(1.1),
    ),
    "sub": lambda x, y: (x - y, 0.3 - x, torch.sub(x, y, alpha=0.3)),
    "mul": lambda x, y: (x * y, x * 0.3, x.clone().mul_(3)),
    "div": lambda x, y: (x / y, x / 0.3, x / 7),
    "clamp": lambda x, y: (x.clamp(-0.3, 0.7), x.clamp(min=y), x.clamp(y, y), x.clamp_max(1)),
    "extremes": lambda x, y: (torch.max(x, y), torch.min(x, y)),
    "comparisons": lambda x, y: (x < y, x >= 0.3, x == y, x != 1),
    "casts": lambda x, y: tuple((x * 300).to(dtype) for dtype in REAL_DTYPES),
}


@pytest.mark.parametrize("name", SAME_BITS)
@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_accelerate_keeps_every_bit(name, dtype):
    for other, size in itertools.product((dtype, torch.float32), (11, 211)):
        x, y = random((size, 301), dtype).cuda(), random((301,), other).cuda()
        want = outcome(SAME_BITS[name], x, y)
        with tkops.accelerate():
            got = outcome(SAME_BITS[name], x, y)
        for one, two in [(got, want)] if isinstance(want, type) else zip(got, want, strict=True):
            assert_same(one, two)
