"""The losses, where OpInfo's small samples do not reach."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, check_fused, move, needs_vulkan, random, strided

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]

SHAPE = (67, 131)
WEIGHT = torch.linspace(0.5, 2, SHAPE[1])

LOSSES = {
    "mse": F.mse_loss,
    "smooth_l1": lambda x, y, **how: F.smooth_l1_loss(x, y, beta=0.3, **how),
    "huber": lambda x, y, **how: F.huber_loss(x, y, delta=0.3, **how),
    "binary": lambda x, y, **how: F.binary_cross_entropy(x, y, WEIGHT.to(x), **how),
    "logits": lambda x, y, **how: F.binary_cross_entropy_with_logits(
        (x - 0.5) * 200, y, WEIGHT.to(x), pos_weight=WEIGHT.to(x), **how
    ),
}


def check_with_gradient(loss, x, *others, **how):
    def run(device):
        leaf, *rest = move((x.detach().requires_grad_(), *others), device)
        value = loss(leaf, *rest, **move(how, device))
        return value, torch.autograd.grad(value, leaf, torch.full_like(value, 1000))[0]

    for got, want in zip(run(V), run("cpu"), strict=True):
        torch.testing.assert_close(got.cpu(), want, rtol=2e-5, atol=2e-5, equal_nan=True)


@pytest.mark.parametrize("name", LOSSES)
def test_large_and_misaligned_with_certain_guesses(name):
    x = strided(SHAPE, pad=3, offset=1).copy_(torch.rand(SHAPE))
    x[0, :2] = torch.tensor([0.0, 1.0])
    check_with_gradient(LOSSES[name], x, torch.rand(SHAPE[::-1]).t())


def test_a_16_bit_mean_outlasts_terms_that_overflow():
    x = torch.zeros(4096, dtype=torch.float16, device=V)
    x[7] = 1024
    assert F.mse_loss(x, torch.zeros_like(x)).item() == 256


@pytest.mark.parametrize("name", LOSSES)
def test_a_fused_mean_and_its_gradient_are_not_cut_into_slabs_on_the_cpu(name):
    def step(x, y):
        loss = LOSSES[name](x.requires_grad_() * 0.5, y)
        return loss, torch.autograd.grad(loss, x)[0]

    check_fused(step, *torch.rand(2, 1001, SHAPE[1]))


def test_a_loss_shares_a_kernel_with_its_neighbours():
    x, y = (random(SHAPE).to(V) for _ in range(2))
    check_fused(lambda x, y: F.mse_loss(x * 2, y).sqrt(), x, y, groups=1, exact=False)


@pytest.mark.parametrize(
    ("shape", "reduction"),
    [((5, 150_000), "mean"), ((5003, 7), "sum"), ((3, 7, 41, 43), "none"), ((0, 7), "mean")],
    ids=str,
)
def test_nll_loss(shape, reduction):
    target = torch.randint(shape[1], (shape[0], *shape[2:]))
    target.view(-1)[1::3] = -100
    target.view(-1)[:1] = shape[1] - 1
    x = -random(shape).abs()
    x[:, 0] = -torch.inf  # ignored samples must not look at it
    target[target == 0] = 1
    check_with_gradient(F.nll_loss, x, target, torch.rand(shape[1]) + 0.5, reduction=reduction)


@pytest.mark.parametrize("probabilities", [False, True])
def test_smoothed_cross_entropy(probabilities):
    target = random((9, 11)).softmax(1) if probabilities else torch.arange(9)
    weight = torch.rand(11)
    check_with_gradient(F.cross_entropy, random((9, 11)), target, weight, label_smoothing=0.1)


@pytest.mark.parametrize("label", [-1, 7, 2**40])
def test_a_bad_label_raises_and_writes_nowhere_else(label):
    x, target = random((3, 7)).to(V), torch.tensor([1, label, 2], device=V)
    with pytest.raises(IndexError, match=f"Target {label} is out of bounds for 7 classes"):
        F.nll_loss(x, target).item()
    room, one = torch.ones(5, 7, device=V), torch.ones((), device=V)
    torch.ops.aten.nll_loss_backward(one, x, target, None, 1, -100, one, grad_input=room[1:4])
    with pytest.raises(IndexError, match="nll_loss_backward"):
        room.cpu()
    assert_same(room[::4].contiguous(), torch.ones(2, 7))


@pytest.mark.parametrize("value", [1.5, torch.nan])
def test_a_guess_that_is_no_probability_raises(value):
    guesses = torch.tensor([0.5, value], device=V)
    with pytest.raises(RuntimeError, match=f"input should be between 0 and 1, but one is {value}"):
        F.binary_cross_entropy(guesses, torch.ones_like(guesses)).item()
