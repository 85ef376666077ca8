"""scaled_dot_product_attention, against aten's plain formula in float64 on the CPU."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import needs_vulkan, outcome
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

import tkops

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]

attention = F.scaled_dot_product_attention
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 2e-5, torch.float64: 1e-12}


def tensors(*shapes, dtype=torch.float32):
    return [torch.randn(shape).to(dtype) for shape in shapes]


def block_side():
    """Of a square of scores that is a little more than one block."""
    kind = tkops.vulkan.get_device_properties().kind
    return {"software": 730, "discrete": 4100}.get(kind, 1450)


def with_gradients(function, inputs, device, dtype=None):
    leaves = [
        x.to(device, dtype, copy=True).requires_grad_() if x.is_floating_point() else x.to(device)
        for x in inputs
    ]
    output = function(*leaves)
    # Whole numbers, which every dtype holds.
    given = torch.randint(-2, 3, output.shape, generator=torch.Generator().manual_seed(1))
    wanted = [x for x in leaves if x.requires_grad]
    return output, *torch.autograd.grad(output, wanted, given.to(output))


def assert_near(got, want, tolerance):
    for ours, theirs in zip(got, want, strict=True):
        limit = tolerance * max(theirs.abs().max().item(), 1)
        torch.testing.assert_close(ours.cpu().double(), theirs.cpu().double(), rtol=0, atol=limit)


def check(*inputs, **options):
    def function(*leaves):
        return attention(*leaves, **options)

    got = with_gradients(function, inputs, V)
    with sdpa_kernel(SDPBackend.MATH):
        want = with_gradients(function, inputs, "cpu", torch.float64)
    assert got[0].dtype == inputs[0].dtype
    assert_near(got, want, TOLERANCES[inputs[0].dtype])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_causal_with_grouped_heads(dtype):
    inputs = tensors((2, 6, 19, 8), (2, 2, 19, 8), (2, 2, 19, 8), dtype=dtype)
    check(*inputs, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(5, 3), (7, 3), (7, 2)], {"scale": -0.7}),
        ([(2, 1, 3, 5, 4), (3, 7, 4), (4, 1, 2, 1, 7, 6)], {}),
        ([(6, 5, 4), (2, 7, 4), (3, 7, 4)], {"enable_gqa": True, "is_causal": True}),
        ([(2, 4, 1, 8), (2, 1, 9, 8), (2, 1, 9, 8)], {"enable_gqa": True}),
        ([(2, 9, 1), (2, 4, 1), (2, 4, 1)], {"is_causal": True}),
        ([(2, 3, 4), (2, 1, 4), (2, 1, 4)], {}),
    ],
)
def test_ranks_and_broadcasts(shapes, options):
    check(*tensors(*shapes), **options)


@pytest.mark.parametrize("shape", [(), (2, 1, 5, 7), (3, 1, 7)])
def test_a_float_mask_and_its_gradient(shape):
    check(*tensors((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), shape))


@pytest.mark.parametrize("hidden", [False, -math.inf, torch.finfo().min])
def test_rows_that_are_wholly_masked(hidden):
    sees = torch.rand(2, 1, 5, 7) < 0.6
    sees[0, 0, 2] = False
    mask = sees if hidden is False else torch.where(sees, 0.0, hidden)
    check(*tensors((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4)), mask)


def test_scores_outrange_float16():
    query, key, value = tensors((4, 8), (4, 8), (4, 8), dtype=torch.float16)
    check(query * 200, key * 200, value)


def test_blocks_of_queries_with_unseen_keys():
    side = block_side()
    check(*tensors((side, 4), (side + 9, 4), (side + 9, 4), dtype=torch.float16), is_causal=True)


def test_blocks_of_the_batch_share_keys_and_a_mask():
    keys = block_side() ** 2 // 256
    shapes = (3, 4, 130, 4), (1, 2, keys, 4), (3, 2, keys, 4), (4, 1, keys)
    check(*tensors(*shapes), enable_gqa=True)


def test_memory_is_linear_in_training():
    def peak(length):
        inputs = [x.to(V).requires_grad_() for x in tensors(*[(length, 4)] * 3)]
        before = tkops.vulkan.memory_allocated()
        tkops.vulkan.reset_peak_memory_stats()
        attention(*inputs, is_causal=True).sum().backward()
        return tkops.vulkan.max_memory_allocated() - before

    side = block_side()
    assert peak(4 * side) < 2 * peak(2 * side)


def test_dropout_is_the_same_in_each_pass():
    queries, keys, p = block_side() ** 2 // 64, 64, 0.25
    query, key = tensors((queries, 4), (keys, 4))
    inputs = query, key, torch.eye(keys)  # so the output is the weights

    def dropping(*leaves):
        torch.manual_seed(5)
        return attention(*leaves, dropout_p=p)

    got = with_gradients(dropping, inputs, V)
    kept = got[0].cpu() != 0
    assert abs(kept.float().mean() - (1 - p)) < 0.005
    assert not (kept[0] == kept[1:]).all(-1).any()  # so no block repeats the first

    def masking(query, key, value):
        return ((query @ key.T / 2).softmax(-1) * kept / (1 - p)) @ value

    want = with_gradients(masking, inputs, "cpu", torch.float64)
    assert_near(got, want, 2e-5)
    leaves = [x.to(V).requires_grad_() for x in inputs]
    plain, differentiable = (
        torch.autograd.grad(dropping(*leaves).square().sum(), leaves, create_graph=again)
        for again in (False, True)
    )
    assert_near(differentiable, plain, 2e-5)


def test_dropout_draws_anew_and_survives_a_checkpoint():
    x = torch.randn(9, 4, device=V, requires_grad=True)

    def function(x):
        return attention(x, x, x, dropout_p=0.5)

    assert not torch.equal(function(x), function(x))
    assert not attention(x, x, x, dropout_p=1).any()
    gradients = []
    for run in (function, lambda x: checkpoint(function, x, use_reentrant=False)):
        torch.manual_seed(3)
        gradients += torch.autograd.grad(run(x).square().sum(), x)
    assert torch.equal(*gradients)


def grouped(x, mask):
    return attention(x, x[::2], x[1::2], mask, enable_gqa=True)


def second_gradient(x, mask):
    first = torch.autograd.grad(grouped(x, mask).square().sum(), (x, mask), create_graph=True)
    return first[0] + first[1].square().sum()


def forward_gradient(x, mask):
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x.square())
        return torch.autograd.forward_ad.unpack_dual(grouped(dual, mask)).tangent


def batched_gradient(x, mask):
    given = torch.stack([x, -2 * x]).detach()
    return torch.autograd.grad(grouped(x, mask), x, given, is_grads_batched=True)[0]


def updated_in_place(x, mask):
    return grouped(x, mask).mul_(2)


TRANSFORMS = {
    "double backward": second_gradient,
    "forward AD": forward_gradient,
    "batched gradients": batched_gradient,
    "vmap": lambda x, mask: torch.vmap(grouped, (0, None))(torch.stack([x, -x]), mask),
    "vmap around": lambda x, mask: torch.vmap(lambda y: y * grouped(x, mask))(x),
    "func.grad": torch.func.grad(lambda x, mask: grouped(x, mask).square().sum()),
    "trace": lambda x, mask: torch.jit.trace(grouped, (-x, mask), check_trace=False)(x, mask),
    "fuse": tkops.fuse(lambda x, mask: grouped(x * 2, mask + 1) * 3),
    "in place": updated_in_place,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    inputs = tensors((4, 5, 3), (5, 5))

    def run(device):
        if name in ("forward AD", "batched gradients"):  # they have no gradients of their own
            return [TRANSFORMS[name](*(x.to(device, copy=True).requires_grad_() for x in inputs))]
        return with_gradients(TRANSFORMS[name], inputs, device)

    assert_near(run(V), run("cpu"), 1e-4)


def test_the_output_is_laid_out_as_on_the_cpu():
    heads = torch.randn(2, 5, 3, 3, 4).permute(2, 0, 3, 1, 4)
    assert attention(*heads.to(V)).stride() == attention(*heads).stride()


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(4,), (5, 4), (5, 4)], {}),
        ([(3, 4), (5, 2), (5, 4)], {}),
        ([(3, 4), (5, 4), (6, 4)], {}),
        ([(4, 3, 4), (2, 5, 4), (2, 5, 4)], {}),
        ([(1, 3, 4), (2, 5, 4), (3, 5, 4)], {}),
        ([(3, 3, 4), (2, 5, 4), (2, 5, 4)], {"enable_gqa": True}),
        ([(3, 4), (5, 4), (5, 4)], {"enable_gqa": True}),
        ([(3, 4), (5, 4), (5, 4), (3, 4)], {}),
        ([(3, 4), (5, 4), (5, 4), (3, 5)], {"is_causal": True}),
        ([(3, 4), (5, 4), (5, 4)], {"dropout_p": 1.5}),
    ],
)
def test_errors_are_the_cpus(shapes, options, monkeypatch):
    monkeypatch.delenv("TK_VULKAN_FALLBACK")
    inputs = tensors(*shapes)
    want = outcome(attention, *inputs, **options)
    assert isinstance(want, type)
    assert outcome(attention, *(x.to(V) for x in inputs), **options) is want


@pytest.mark.parametrize("shapes", [[(0, 4), (5, 4), (5, 4)], [(3, 4), (0, 4), (0, 4)]])
def test_empty_sequences(shapes):
    inputs = tensors(*shapes)
    assert torch.equal(attention(*(x.to(V) for x in inputs)).cpu(), attention(*inputs))
