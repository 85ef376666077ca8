"""Small models of ordinary layers stay on the device, and agree with the CPU."""

import copy
import functools

import pytest
import torch
import torch.nn.functional as F
from support import needs_vulkan
from torch import nn

import tkops

pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.SiLU())
        self.middle = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=2, bias=False),
            nn.BatchNorm2d(8),
            nn.ConvTranspose2d(8, 8, 2, stride=2),
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())

    def forward(self, images):
        skipped = self.down(images)
        joined = torch.cat([skipped, self.middle(skipped)], 1)
        return joined * self.gate(joined)


class Translator(nn.Module):
    """PyTorch's own layers, with padding and a causal mask."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(11, 16, padding_idx=0)
        self.transformer = nn.Transformer(16, 2, 1, 1, 16, dropout=0, batch_first=True)

    def forward(self, tokens):
        x, padding = self.embed(tokens), tokens == 0
        future = nn.Transformer.generate_square_subsequent_mask(x.shape[1], x.device)
        masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
        return self.transformer(x, x, tgt_mask=future, **masks)


class Listener(nn.Module):
    """Convolution over time, a recurrent layer, and attention that gives its weights."""

    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(2, 8, 5, stride=2), nn.GELU(), nn.AvgPool1d(3, 2))
        self.recurrent = nn.GRU(8, 8)
        self.attention = nn.MultiheadAttention(8, 2)

    def forward(self, sound):
        x, _ = self.recurrent(self.front(sound).permute(2, 0, 1))
        y, weights = self.attention(x, x, x)
        return y + weights.square().mean()


MODELS = {
    UNet: lambda: torch.randn(2, 3, 10, 10),
    Translator: lambda: torch.tensor([[3, 1, 4, 1, 5, 9], [2, 7, 10, 8, 0, 0]]),
    Listener: lambda: torch.randn(2, 2, 21),
}


def exercise(model, batch, device, wrap):
    """Inference, a step of training, and inference again."""
    model, batch = copy.deepcopy(model).to(device), batch.to(device)
    call = wrap(model)
    infer = torch.no_grad()(functools.partial(call, batch))
    model.eval()
    results = {"before": infer()}
    model.train()
    output = call(batch)
    target = torch.linspace(-1, 1, output.numel()).view(output.shape).to(device)
    F.mse_loss(output, target).backward()
    results |= {name: parameter.grad for name, parameter in model.named_parameters()}
    torch.optim.SGD(model.parameters(), lr=0.5).step()
    model.eval()
    results["after"] = infer()
    return {name: result.cpu() for name, result in results.items()}


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")  # on the CPU
@pytest.mark.parametrize("wrap", [lambda model: model, tkops.fuse], ids=["plain", "fused"])
@pytest.mark.parametrize("kind", MODELS)
def test_inference_and_training(kind, wrap):
    model, batch = kind(), MODELS[kind]()
    want = exercise(model, batch, "cpu", lambda model: model)
    torch.testing.assert_close(exercise(model, batch, "vulkan", wrap), want, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiler_sees_a_convolutions_layout(dynamic):
    def function(x):
        y = F.conv2d(x, x[:, :, :2])
        return y.as_strided(y.shape, y.stride())

    x = torch.randn(2, 5, 3, 4, device="vulkan").movedim(3, 1)
    torch.compiler.reset()
    compiled = torch.compile(function, backend="tkops", fullgraph=True, dynamic=dynamic)
    assert not function(x).is_contiguous()
    assert torch.equal(compiled(x), function(x))
