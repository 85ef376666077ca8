"""Saves a TorchScript model for run_model.cpp. Usage: save_model.py MODEL.pt"""

import sys

import torch

import tkops  # noqa: F401  (registers torch.ops.tk)


class ScaleAndPool(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale = torch.nn.Parameter(torch.linspace(1, 9, channels))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scaled = torch.ops.tk.mul(x, torch.ops.tk.align(self.scale, x, 1))
        pooled: torch.Tensor = torch.ops.tk.mean(torch.ops.tk.clamp(scaled, 0, 6), [2, 3])
        return pooled


if __name__ == "__main__":
    torch.jit.script(ScaleAndPool(32)).save(sys.argv[1])
