"""Trains a small network to tell how a patch of a photograph was turned, on the CPU and Vulkan."""

import argparse
import statistics
import sys

import matplotlib.cbook
import numpy as np
import torch
from PIL import Image
from side_by_side import devices, timed_steps, verdict
from torch import nn

PATCH = 32
BATCH = 32
# Rounding differs, and training makes more of it at each step. So only the first are compared.
COMPARED_STEPS = 5


def network() -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    features = [*stage(3, 16), *stage(16, 32), *stage(32, 64), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(64, 4))


def train(patches: torch.Tensor, steps: int, device: str) -> list[float]:
    """The loss at each step."""
    torch.manual_seed(0)
    model = network().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    turns = torch.arange(4, device=device).repeat_interleave(BATCH // 4)

    def step() -> float:
        chosen = patches[torch.randint(len(patches), (BATCH // 4,))]
        batch = torch.cat([chosen.rot90(turn, (2, 3)) for turn in range(4)]).to(device)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), turns)
        loss.backward()
        optimizer.step()
        return loss.item()

    losses = timed_steps(device, "step", steps, step)
    print(f"  the loss went from {losses[0]:.3f} to {statistics.mean(losses[-10:]):.3f}")
    return losses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    steps = parser.parse_args().steps
    if steps < 1:
        parser.error("--steps must be at least 1")
    with Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
        photo = torch.from_numpy(np.array(image.reduce(4))) / 255
    patches = photo.unfold(0, PATCH, 4).unfold(1, PATCH, 4).flatten(0, 1)
    on_cpu, on_vulkan = (train(patches, steps, device)[:COMPARED_STEPS] for device in devices())
    return verdict(np.allclose(on_vulkan, on_cpu, atol=1e-2))


if __name__ == "__main__":
    sys.exit(main())
