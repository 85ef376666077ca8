"""The fused optimizers and GradScaler on Vulkan, against the CPU's."""

import math

import pytest
import torch
from support import assert_same, needs_vulkan, random
from torch import optim

import tkops

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


def train(device, kind, dtype=torch.float32, scaled=False, fused=True, lr=0.05, **options):
    """All the state after five steps. If they are `scaled`, the third overflows."""
    torch.manual_seed(0)
    weights = [random(shape, dtype).to(device) for shape in ((33, 5), (), (0,))]
    weights[0] = weights[0].t()
    lr = lr.to(device, copy=True) if torch.is_tensor(lr) else lr
    optimizer = kind([w.requires_grad_() for w in weights], lr=lr, fused=fused, **options)
    schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    scaler = torch.amp.GradScaler(device, init_scale=64, growth_interval=2, enabled=scaled)
    for step in range(5):
        for weight in weights:
            gradient = torch.empty_like(weight).copy_(random(weight.shape))
            weight.grad = scaler.scale(gradient)
        if scaled and step == 2:
            weights[0].grad[3, 7] = math.inf
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
    state = [t for w in weights for t in optimizer.state[w].values() if t is not None]
    tensors = (*weights, *(w.grad for w in weights), *state, torch.tensor(scaler.get_scale()))
    return tuple(t.detach() for t in tensors)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (optim.AdamW, {}),
        (optim.AdamW, {"scaled": True, "amsgrad": True, "maximize": True}),
        (optim.AdamW, {"dtype": torch.bfloat16}),
        (optim.AdamW, {"fused": False, "scaled": True}),
        (optim.Adam, {"weight_decay": 0.1, "betas": (0.0, 0.99), "dtype": torch.float64}),
        (optim.Adam, {"lr": torch.tensor(0.05)}),
        (optim.SGD, {}),
        (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
        (optim.SGD, {"momentum": 0.9, "dampening": 0.3, "scaled": True}),
        (optim.Adagrad, {"lr_decay": 0.1, "weight_decay": 0.1, "scaled": True}),
    ],
    ids=lambda value: getattr(value, "__name__", None) or "-".join(value),
)
def test_steps_are_the_cpus(kind, options):
    assert_same(train(V, kind, **options), train("cpu", kind, **options), exact=False)


@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan, 1.0])
def test_any_value_that_is_not_finite_is_found(bad):
    def unscale(device):
        gradients = [torch.ones(5, device=device), torch.ones(3000, device=device)]
        gradients[1][2999] = bad
        found, factor = (torch.full((1,), value, device=device) for value in (0.0, 0.25))
        torch._amp_foreach_non_finite_check_and_unscale_(gradients, found, factor)
        return (*gradients, found)

    assert_same(unscale(V), unscale("cpu"))


def test_a_scale_does_not_grow_to_infinity():
    scale, tracker = torch.full((), 3e38, device=V), torch.ones((), dtype=torch.int32, device=V)
    torch._amp_update_scale_(scale, tracker, torch.zeros((), device=V), 2.0, 0.5, 2)
    assert (scale.item(), tracker.item()) == (torch.tensor(3e38).item(), 0)


def sgd_step(weights, gradients):
    flags = dict.fromkeys(["nesterov", "maximize", "is_first_step"], False)
    numbers = dict.fromkeys(["weight_decay", "momentum", "dampening"], 0.0)
    torch._fused_sgd_(weights, gradients, [], lr=1.0, **flags, **numbers)


def test_a_step_leaves_pending_results_alone():
    weight = torch.ones(5000, device=V)

    def before_and_step():
        before = weight * 2
        sgd_step([weight], [weight.clone()])
        return before

    assert [t[0].item() for t in (tkops.fuse(before_and_step)(), weight)] == [2, 0]


def test_bad_lists_are_refused():
    x = torch.ones(4, device=V)
    for weights, gradients, message in [
        ([x, x], [x], "expected 2 tensors in grads"),
        ([x], [x[:3]], "expected shape"),
        ([x], [x.cpu()], "same device"),
        ([x.int()], [x.int()], "not implemented for 'Int'"),
        ([x[:1].expand(4)], [x], "single memory location"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            sgd_step(weights, gradients)
