"""Chains go on through views, `cat`, updates, and operators that they do not feed."""

import copy

import pytest
import torch
from support import assert_same, check_fused, needs_vulkan, random, run_python
from torch.nn import functional

import tkops


def turned(x):
    return torch.cat([-x[..., 24:], x[..., :24]], -1)


def assigned(x):
    y = torch.empty_like(x)
    y[..., ::2], y[..., 1::2] = x[..., 24:] * 2, x[..., :24] + 1
    return y


ONE_KERNEL = {
    "transpose": lambda x: (x * 2).transpose(0, 2) + 1,
    "merged dims": lambda x: (x + x[0, 0]).view(-1, 96) * 3,
    "dims merged by a copy": lambda x: (x * 2).transpose(0, 1).reshape(10, -1) + 1,
    "slices": lambda x: (x * 2)[1:, 3, 5::3] + 1,
    "an odd slice of a flat result": lambda x: (x * 2).flatten()[7:1001] + 1,
    "chunks": lambda x: torch.mul(*(x + 1).chunk(2, -1)),
    "expand": lambda x: (x[:, :1] * 2).expand(x.shape) + x,
    "diagonal": lambda x: (x * 2).diagonal(0, 1, 2) + 1,
    "windows": lambda x: (x * 2).unfold(2, 3, 3) + 1,
    "groups": lambda x: (x * 2).view(6, 5, -1).amax(-1),
    "a view of a softmax": lambda x: (x * 2).softmax(-1).view(-1, 24).transpose(0, 1) * 3,
    "cat": lambda x: x * 2 + turned(x + 1),
    "stack": lambda x: torch.stack([x * 2, x + 1], -1).flatten(-2) * 3,
    "a part of a cat": lambda x: torch.cat([x * 2, x[:1] + 1])[1:4] * 3,
    "slices of an empty tensor": assigned,
    "zeros": lambda x: torch.zeros(x.shape, device=x.device).add_(x) * 2,
}


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel(name, device):
    x = random((6, 10, 48)).to(device)
    assert not check_fused(ONE_KERNEL[name], x, groups=1, exact="softmax" not in name).splits


def write_rows(x):
    y = x * 2
    for row in range(10):
        y[:, row, row:] = row
    return y + 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: turned(x * 2).amax(-1),
        lambda x: (x + x[0, 0]).flatten()[7:1001] + 1,
        lambda x: (x - x.amax(-1, keepdim=True))[..., :7] * 2,
        lambda x: functional.pad(x * 2, (1, 2, 3, 0), value=5) + 1,
        lambda x: torch.cat([x > 0, x.half(), x[:0]]) * 2,
        lambda x: torch.cat([x + part for part in range(9)]),
        write_rows,
    ],
)
def test_what_takes_several(function, device):
    check_fused(function, random((6, 10, 48)).to(device))


def test_small_writes_do_not_each_copy_the_whole(device):
    def function(x):
        y = x * 2
        for offset in range(12):
            y.diagonal(offset).add_(1)
        return y

    x = random((64, 64)).to(device)
    assert sum(check_fused(function, x).bytes_moved) < 4 * x.nbytes


def test_views_of_a_result_share_its_memory(device):
    def function(x):
        y = x * 2
        row = y[0]
        y.t()[1].add_(1)
        return y, row

    y, row = tkops.fuse(function)(torch.ones(3, 3, device=device))
    row.mul_(10)
    assert y.tolist() == [[20, 30, 20], [2, 3, 2], [2, 3, 2]]


def test_an_update_of_an_input_joins_the_chain(device):
    def function(x):
        before = x * 2
        return before + x.add_(1).clamp_(min=0), x

    check_fused(function, random((50, 60)).to(device), groups=1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.copy_(x.t() * 2),
        lambda x: x.copy_(torch.cat([x[7:], x[:7]])),
        lambda x: x.sub_(x.amax(0)),
        lambda x: ((x * 2)[1:].amax(0), x.fill_(3), x + 1),
        lambda x: (x[:, :5].mul_(2), x[3].add_(1), x + 1),
        lambda x: (x.view(-1).mul_(2), x.t() + 1),
        lambda x: (x.add_(1), torch.tensor(x.tolist(), device=x.device)),
        lambda x: (x.data.add_(1), torch.tensor(x.tolist(), device=x.device)),
    ],
)
def test_an_update_comes_between_the_reads_before_and_after_it(function, device):
    def with_input(x):
        results = function(x)
        return *(results if isinstance(results, tuple) else [results]), x

    check_fused(with_input, random((60, 60)).to(device))


def test_an_update_is_seen_through_memory_that_was_given_out():
    x, y = torch.ones(5000), torch.ones(5000)
    alias, storage = torch.from_dlpack(x), y.untyped_storage()
    assert tkops.fuse(lambda: (x.add_(1), alias[0].item()))()[1] == 2
    assert tkops.fuse(lambda: (y.zero_(), storage[:4].tolist()))()[1] == [0] * 4


def test_an_update_that_fails_is_reported_and_leaves_the_old_values(device):
    x = torch.ones(5000, device=device)

    def function():
        x.add_((x[:1].expand(1 << 50) * 2).cumsum(0)[:5000])

    with pytest.raises(RuntimeError, match="allocate"):
        tkops.fuse(function)()
    assert x.sum().item() == 5000


def test_a_chain_goes_past_an_operator_that_it_does_not_feed(device):
    explanation = check_fused(
        lambda x: (x * 2).relu() * x.flip(0), random((9, 9)).to(device), groups=1
    )
    assert (explanation.outside, explanation.splits) == (["aten::flip"], [])
    assert explanation.bytes_moved == [3 * 81 * 4]


@needs_vulkan
def test_a_product_takes_the_residual_and_a_norm_the_rest():
    def function(x):
        stream = x + (x @ x.t()).view(x.shape)
        return stream, stream * stream.pow(2).mean(-1, keepdim=True).rsqrt()

    explanation = check_fused(function, random((40, 40)).to("vulkan"), exact=False)
    assert explanation.groups == [["matmul", "add"], ["pow", "mean", "rsqrt", "mul"]]


@needs_vulkan
def test_waiting_holds_no_more_memory_than_computing_would():
    def function(x):
        return [x.flip(0).sum() for _ in range(20)]

    x = torch.ones(1 << 20, device="vulkan")
    tkops.vulkan.reset_peak_memory_stats()
    before = tkops.vulkan.memory_allocated()
    assert tkops.fuse(function)(x)[-1].item() == 1 << 20
    assert tkops.vulkan.max_memory_allocated() - before < 3 * x.nbytes


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda *a, **k: torch.optim.SGD(*a, lr=0.1, momentum=0.9, weight_decay=0.1, **k),
        torch.optim.AdamW,
        torch.optim.RMSprop,
    ],
    ids=["SGD", "AdamW", "RMSprop"],
)
def test_an_optimizers_step_is_a_kernel_a_parameter(make, foreach, gpu):
    ours = [torch.nn.Parameter(random((3 + n % 2, 5)).to(gpu)) for n in range(12)]
    theirs = copy.deepcopy(ours)
    fused, plain = tkops.fuse(make(ours, foreach=foreach).step), make(theirs, foreach=False).step
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = random(one.shape).to(gpu)
            other.grad = one.grad.clone()
        explanation = fused.explain()
        plain()
    assert 0 < explanation.launches <= len(ours)
    assert_same(tuple(p.detach() for p in ours), tuple(p.detach() for p in theirs), exact=False)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_cpus_scalar_code_is_met_where_it_is_unfused(threads):
    def function(x):
        y = functional.silu(x * 3).lerp(x.sigmoid(), 0.3)
        return y[:, 5:].t()[::3] + 1

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        for shape in ((1024, 256), (1001, 64), (700, 101)):
            check_fused(function, random(shape))
    finally:
        torch.set_num_threads(before)


def test_a_chain_on_small_cpu_tensors_steps_aside():
    run_python(
        """
        import os, torch
        del os.environ["TK_FUSE_CPU_BYTES"]
        import tkops

        fused = tkops.fuse(lambda x: x * 2 + 1)
        for size in (1000, 1000, 1 << 23, 1000):
            x = torch.ones(size)
            with torch.autograd.profiler.profile() as profile:
                assert fused(x)[-1] == 3
            calls = [event.name for event in profile.function_events].count("aten::mul")
            assert (calls == 1) == (size == 1000), (size, calls)
        assert fused.explain(torch.ones(1000)).groups == [["mul", "add"]]
        """
    )


@needs_vulkan
@pytest.mark.parametrize("how", [torch.jit.script, lambda f: torch.jit.trace(f, torch.ones(2, 4))])
def test_torchscript_fuses_atens_operators_on_vulkan(how):
    def function(x):
        gate, up = (x * 2).chunk(2, -1)
        return (functional.silu(gate) * up).t().add_(1)

    x = random((6, 8)).to("vulkan")
    scripted = how(function)
    for _ in range(3):
        assert_same(scripted(x), function(x))
        assert_same(scripted(x.cpu()), function(x.cpu()), exact=False)
    _, log = tkops._C.logged(lambda: scripted(x))
    assert [launches for _, launches, *_ in log] == [1]
