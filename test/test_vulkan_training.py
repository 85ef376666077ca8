"""What people do with models on Vulkan: moving, training, checkpointing and compiling."""

import copy

import pytest
import torch
from support import (
    assert_same,
    needs_vulkan,
    random,
    tk,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


def test_moving_keeps_ties_gradients_and_optimizers():
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
    weight = model[1].weight = model[0].weight
    model(torch.ones(3)).sum().backward()
    for device in (V, "cpu", V):
        model.to(device)
        assert model[0].weight is model[1].weight is weight
        assert weight.device.type == weight.grad.device.type == device
    assert copy.deepcopy(model)[0].weight.device.type == V


def test_a_network_trains():
    def gradients(device):
        torch.manual_seed(0)
        model = nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.GroupNorm(2, 4),
            nn.Flatten(2),
            nn.TransformerEncoderLayer(16, 2, 8, dropout=0),
            nn.Flatten(),
            nn.Linear(64, 5),
        ).to(device)
        scores = model(random((2, 3, 10, 10)).to(device))
        nn.functional.cross_entropy(scores, torch.tensor([1, 4], device=device)).backward()
        return [t.cpu() for t in (*(p.grad for p in model.parameters()), *model.buffers())]

    torch.testing.assert_close(gradients(V), gradients("cpu"), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing(reentrant):
    x = torch.ones(50, device=V, requires_grad=True)
    y = checkpoint(lambda t: nn.functional.dropout(tk.mul(t, t)), x, use_reentrant=reentrant)
    y.sum().backward()
    assert_same(x.grad, 2 * y.detach())


@pytest.mark.parametrize("foreach", [None, True])
@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
        (torch.optim.Adam, {"amsgrad": True}),
        (torch.optim.AdamW, {}),
    ],
)
def test_optimizers(optimizer, options, foreach):
    def train(device):
        torch.manual_seed(0)
        weight, x = (random(shape).to(device) for shape in ((33,), (5, 33)))
        stepper = optimizer([weight.requires_grad_()], lr=0.01, foreach=foreach, **options)
        for _ in range(3):
            stepper.zero_grad()
            ((x * weight).clamp(min=0) - 1).pow(2).mean().backward()
            stepper.step()
        return weight.detach()

    assert_same(train(V), train("cpu"), exact=False)


def test_a_factory_inside_torch_compile():
    torch.compiler.reset()
    function = torch.compile(lambda x: x + torch.ones(3, device=V), backend="tkops", fullgraph=True)
    assert function(torch.ones(3, device=V)).tolist() == [2] * 3
