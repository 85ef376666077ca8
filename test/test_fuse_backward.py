"""A fused function's backward pass: one chain across autograd's nodes, which recomputes."""

import pytest
import torch
from chains import CHAINS, hardswish, residual_rms_norm
from random_programs import in_thread
from support import assert_same, needs_vulkan, random
from torch.utils.checkpoint import checkpoint

import tkops

by_chain = pytest.mark.parametrize("chain", CHAINS, ids=lambda chain: chain.name)


@by_chain
def test_launches_and_gradients(chain, device):
    inputs, fused = chain.inputs(1 << 18, device), tkops.fuse(chain.function)
    got, want = fused(*inputs), chain.function(*inputs)
    given = random(want.shape).to(device)
    assert_same(got, want, exact=False)
    for ours, theirs in zip(
        *(torch.autograd.grad(y, inputs, given) for y in (got, want)), strict=True
    ):
        assert (ours - theirs).abs().max() <= 1e-5 * theirs.abs().max()
    explanation = fused.explain(*inputs)
    assert 0 < explanation.launches <= chain.launches[0]
    assert 0 < explanation.backward.launches <= chain.launches[1]
    assert all(tensor.grad is None for tensor in inputs)


@needs_vulkan
@by_chain
def test_little_is_kept_and_nothing_is_left(chain):
    inputs = chain.inputs(1 << 18, "vulkan")
    before = tkops.vulkan.memory_allocated()
    result = tkops.fuse(chain.function)(*inputs)
    assert tkops.vulkan.memory_allocated() - before - result.nbytes < 0.05 * (1 << 18)
    del result
    assert tkops.vulkan.memory_allocated() == before


@needs_vulkan
def test_a_thin_slice_does_not_keep_its_tensor():
    x = torch.ones(64, 4096, device="vulkan", requires_grad=True)
    before = tkops.vulkan.memory_allocated()
    result = tkops.fuse(lambda tokens: (tokens[:, 0] * 2).square())(x + 1)
    assert tkops.vulkan.memory_allocated() - before < 8 * result.nbytes


def assert_same_gradients(program, device, size=3000):
    """`program(fuse, x)` returns tensors, or leaves a gradient in `x`."""
    values, seen = random((size,)) * 4, []
    for fuse in (tkops.fuse, lambda function: function):
        x = values.clone().to(device).requires_grad_()
        with tkops.accelerate():
            seen.append((program(fuse, x), x.grad))
    torch.testing.assert_close(*seen, rtol=0, atol=0)


def squared_sum(x, other):
    return (x + other).pow(2) * 3  # autograd saves the sum, and neither of its terms


def free(tensor):
    tensor.untyped_storage().resize_(0)


WRITES = {
    "in place": lambda t: t.mul_(2),
    "through data": lambda t: t.data[1:].zero_(),
    "out": lambda t: torch.neg(t, out=t),
    "foreach": lambda t: torch._foreach_add_([t], 1),
    "another thread": lambda t: in_thread(t.data.zero_),
    "in a fused function": lambda t: tkops.fuse(t.add_)(1),
    "statistics": lambda t: torch.nn.functional.batch_norm(
        torch.ones(2, len(t), device=t.device), t, t.clone(), training=True
    ),
    "numpy": lambda t: t.numpy().fill(0) if t.is_cpu else t.untyped_storage().fill_(0),
    "other data": lambda t: (setattr(t, "data", t * 2), t.mul_(2)),
    "freed": free,
}


@pytest.mark.parametrize("name", WRITES)
def test_an_input_may_change_before_backward(name, device):
    def program(fuse, x):
        other = torch.ones_like(x)
        y = fuse(squared_sum)(x, other)
        WRITES[name](other)
        y.sum().backward()

    assert_same_gradients(program, device)


def test_so_may_one_through_another_storage():
    def program(fuse, x):
        other = torch.ones_like(x)
        alias = torch.from_dlpack(other)
        y = fuse(squared_sum)(x, other)
        alias[5:9] = 7
        y.sum().backward()

    assert_same_gradients(program, "cpu")


def test_a_write_that_only_the_version_tells_of_raises(device):
    x, other = torch.ones(3000, device=device, requires_grad=True), torch.ones(3000, device=device)
    y = tkops.fuse(squared_sum)(x, other)
    torch.autograd.graph.increment_version(other)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_changed_saved_tensor_raises(device):
    @tkops.fuse
    def function(x):
        y = x + 1
        z = y * y
        y.add_(1)
        return z

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        function(torch.ones(3000, device=device, requires_grad=True)).sum().backward()


def with_hooks(fuse, x):
    seen = []

    def function(x):
        y = x * 2
        y.register_hook(lambda gradient: seen.append(gradient.tolist()) or gradient + 1)
        z = y.sin()
        z.retain_grad()
        z.grad_fn.register_hook(lambda gradients, _: (gradients[0] * 3,))
        return hardswish(z), z

    x.register_post_accumulate_grad_hook(lambda x: seen.append(x.grad.tolist()))
    y, z = fuse(function)(x)
    y.sum().backward()
    return seen, z.grad


def twice(fuse, x):
    y = fuse(hardswish)(x).sum()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()


def second_order(fuse, x):
    (gradient,) = torch.autograd.grad(fuse(hardswish)(x).sum(), x, create_graph=True)
    (gradient * gradient).sum().backward()


def saved_values(fuse, x):
    return fuse(lambda x: (x + 1).sin())(x).grad_fn._saved_self.detach()


def with_new_data(fuse, x):
    def function(x):
        y = x + 1
        z = y.sin()
        for _ in range(2):
            y.data = y.data * 3
        return z

    fuse(function)(x).sum().backward()


def with_stale_view(fuse, x):
    def function(x):
        y = x * 1
        low, _ = y.chunk(2)
        y.mul_(3)
        return low > 0

    return fuse(function)(x)


def step_by_step(fuse, x):
    def function(x):
        state = x[:100] * 1
        for row in range(1, 12):
            state = (state + x.view(-1, 100)[row]).relu()
        return state

    fuse(function)(x).sum().backward()


def checkpointed(reentrant):
    def program(fuse, x):
        inner = fuse(hardswish)
        fuse(lambda x: checkpoint(inner, x * 2, use_reentrant=reentrant) * x)(x).sum().backward()

    return program


class Overwrites(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient.mul_(2)


def with_own_function(fuse, x):
    fuse(lambda x: hardswish(Overwrites.apply(x + 1) * 3) * x)(x).sum().backward()


@pytest.mark.parametrize(
    "program",
    [
        with_hooks,
        twice,
        second_order,
        saved_values,
        with_new_data,
        with_stale_view,
        step_by_step,
        checkpointed(reentrant=False),
        checkpointed(reentrant=True),
        with_own_function,
    ],
)
def test_autograd_works_as_ever(program, device):
    assert_same_gradients(program, device)


@needs_vulkan
def test_a_backward_pass_that_raises_leaves_nothing():
    def function(x, skip, weight):
        x = x * 2
        x.grad_fn.register_prehook(lambda _: 1 / 0)
        return residual_rms_norm(x, skip, weight)

    inputs = [torch.ones(64, 64, device="vulkan", requires_grad=True) for _ in range(3)]
    before = tkops.vulkan.memory_allocated()
    with pytest.raises(ZeroDivisionError):
        torch.autograd.grad(tkops.fuse(function)(*inputs).sum(), inputs)
    torch.ones(1, device="vulkan", requires_grad=True).backward()  # autograd's thread is done
    assert tkops.vulkan.memory_allocated() == before


def test_explain_covers_backward(device):
    x = torch.ones(4, 8, device=device, requires_grad=True)
    explanation = tkops.fuse(lambda x: (x.flip(0) + 1).sin()).explain(x * 2)
    assert repr(explanation).replace("slabs", "kernel").splitlines() == [
        "outside: aten::flip",
        "kernel: add, sin (256 bytes)",
        "backward:",
        "  outside: FlipBackward0",
        "  kernel: add, cos, mul (384 bytes)",
    ]
    assert tkops.fuse(torch.sin).explain(x.detach()).backward is None
