"""Saves a MobileNetV2 with random weights for run_model.cpp. Usage: save_model.py MODEL.pt"""

import sys

import torch
from torch import nn

import tkops  # noqa: F401  (registers torch.ops.tk)

# Each stage's expansion, channels, blocks and stride.
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


class ReLU6(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        clamped: torch.Tensor = torch.ops.tk.clamp(x, 0, 6)
        return clamped


def normed(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide = inputs * expansion
        expand = [*normed(inputs, wide), ReLU6()] if expansion > 1 else []
        depthwise = [*normed(wide, wide, 3, stride, groups=wide), ReLU6()]
        self.layers = nn.Sequential(*expand, *depthwise, *normed(wide, outputs))
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.layers(x)
        if self.is_residual:
            y = torch.ops.tk.add(x, y)
        return y


class MobileNetV2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers, channels = [*normed(3, 32, 3, 2), ReLU6()], 32
        for expansion, outputs, blocks, stride in STAGES:
            for block in range(blocks):
                layers.append(Block(channels, outputs, expansion, stride if block == 0 else 1))
                channels = outputs
        self.features = nn.Sequential(*layers, *normed(channels, 1280), ReLU6())
        self.classifier = nn.Linear(1280, 1000)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        centred = torch.ops.tk.sub(images, torch.ops.tk.align(self.mean, images, 1))
        features = self.features(torch.ops.tk.mul(centred, 4.4))
        logits: torch.Tensor = self.classifier(torch.ops.tk.mean(features, [2, 3]))
        return logits


if __name__ == "__main__":
    torch.manual_seed(0)
    model = MobileNetV2()
    # With the statistics that batch norm starts with, the logits would not depend on the image.
    torch.optim.swa_utils.update_bn([torch.rand(16, 3, 64, 64)], model)
    torch.jit.script(model.eval()).save(sys.argv[1])
