"""Stretches of real models, in plain PyTorch, for the fuser's benchmark and its tests."""

import dataclasses
import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


@dataclasses.dataclass(frozen=True)
class Chain:
    function: Callable[..., Tensor]
    shapes: Callable[[int], list[tuple[int, ...]]]  # of its inputs, for a number of rows
    row_bytes: int  # of its largest tensor, in float32
    launches: tuple[int, int]  # the most that it may take, forward and backward

    @property
    def name(self) -> str:
        return self.function.__name__

    def inputs(self, size: int, device: str) -> list[Tensor]:
        """With a largest tensor of about `size` bytes. Each needs a gradient."""
        shapes = self.shapes(max(1, round(size / self.row_bytes)))
        return [(torch.rand(shape) + 0.25).to(device).requires_grad_() for shape in shapes]


def hardswish(x: Tensor) -> Tensor:
    gate = torch.clamp(x + 3, min=0, max=6)
    return x * gate / 6


def tanh_gelu(x: Tensor) -> Tensor:
    inner = (x + x**3 * 0.044715) * math.sqrt(2 / math.pi)
    return x * 0.5 * (inner.tanh() + 1)


def swiglu(both: Tensor) -> Tensor:
    gates, values = torch.chunk(both, 2, dim=-1)
    return values * functional.silu(gates)


def residual_rms_norm(update: Tensor, stream: Tensor, scale: Tensor) -> Tensor:
    stream = stream + update
    power = stream.square().mean(dim=-1, keepdim=True)
    return stream * (power + 1e-6).rsqrt() * scale


def rotary(tokens: Tensor) -> Tensor:
    heads = tokens.view(*tokens.shape[:2], -1, 64).permute(0, 2, 1, 3)
    places, rates = (torch.arange(n, device=tokens.device) for n in heads.shape[2:])
    phases = places.unsqueeze(1) * (rates / 4096)
    low, high = heads.split(32, dim=-1)
    return heads * phases.cos() + torch.cat((-high, low), dim=-1) * phases.sin()


def causal_softmax(logits: Tensor) -> Tensor:
    places = torch.arange(logits.size(-1), device=logits.device)
    is_future = places.unsqueeze(1) < places
    return torch.softmax((logits / 8).masked_fill(is_future, -math.inf), dim=-1)


def box_overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union. A box is its four distances from a common point."""
    areas = [(boxes[:, 0] + boxes[:, 2]) * (boxes[:, 1] + boxes[:, 3]) for boxes in (first, second)]
    before = torch.minimum(first[:, None, :2], second[:, :2])
    after = torch.minimum(first[:, None, 2:], second[:, 2:])
    width, height = (before + after).clamp_min(0).unbind(-1)
    common = width * height
    return common / (areas[0][:, None] + areas[1] - common)


def square_scores(rows: int) -> list[tuple[int, ...]]:
    return [(rows, 32, 32) if rows < 64 else (rows // 64, 256, 256)]


CHAINS = [
    Chain(hardswish, lambda n: [(n, 512)], 2048, (1, 1)),
    Chain(tanh_gelu, lambda n: [(n, 512)], 2048, (1, 1)),
    Chain(swiglu, lambda n: [(n, 1024)], 4096, (1, 1)),
    Chain(residual_rms_norm, lambda n: [(n, 512), (n, 512), (512,)], 2048, (1, 3)),
    Chain(rotary, lambda n: [(-(-n // 256), min(n, 256), 512)], 2048, (2, 2)),
    Chain(causal_softmax, square_scores, 4096, (1, 1)),
    Chain(box_overlap, lambda n: [(n, 4), (512, 4)], 4096, (3, 16)),
]
