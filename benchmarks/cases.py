"""Benchmark cases: expressions over random tensors, in the notation of cases.txt."""

import ast
import dataclasses
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import tkops

DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
    "u8": torch.uint8,
    "b8": torch.bool,
}

Function = Callable[..., torch.Tensor]


@dataclasses.dataclass(frozen=True)
class Input:
    """A `T(...)` of cases.txt."""

    dtype: torch.dtype
    shape: Sequence[int]
    order: Sequence[int] | None = None
    step: int = 1
    wide: int | None = None
    skip: int = 0
    below: int | None = None

    def view_of(self, allocate: Callable[[int, torch.dtype], torch.Tensor]) -> torch.Tensor:
        strides, extent = [0] * len(self.shape), self.step
        for position, dim in enumerate(reversed(self.order or range(len(self.shape)))):
            strides[dim] = extent
            extent = self.wide if position == 0 and self.wide else extent * self.shape[dim]
        return allocate(self.skip + extent, self.dtype).as_strided(self.shape, strides, self.skip)

    def make(self, device: str) -> torch.Tensor:
        if (below := self.below) is not None:
            return self.view_of(
                lambda n, dtype: torch.randint(below, (n,), dtype=dtype, device=device)
            )
        return self.view_of(lambda count, dtype: _random(count, dtype, device))

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _random(count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    """Positive, so that pow has work to do. A block is repeated, to spare the host."""
    block = min(count, 1_000_003)
    values = (torch.rand(block) * 2 + 0.05) * (1 if dtype.is_floating_point else 48)
    first = (values > 50 if dtype == torch.bool else values.to(dtype)).to(device)
    return first.expand(-(-count // max(block, 1)), block).contiguous().view(-1)


@dataclasses.dataclass(frozen=True)
class Case:
    kind: str
    name: str
    expression: str

    def _parse(self) -> tuple[ast.Expression, list[Input]]:
        inputs: list[Input] = []

        class TakeInputs(ast.NodeTransformer):
            def visit_Call(self, node: ast.Call) -> ast.AST:
                if not (isinstance(node.func, ast.Name) and node.func.id == "T"):
                    return self.generic_visit(node)
                inputs.append(eval(ast.unparse(node), {"T": Input, **DTYPES}))
                return ast.Name(f"input{len(inputs)}")

        return TakeInputs().visit(ast.parse(self.expression, mode="eval")), inputs

    @property
    def inputs(self) -> list[Input]:
        return self._parse()[1]

    def function(self, operators: Any) -> Function:
        """The expression as a function of its inputs, with its operators taken from `operators`."""
        body, inputs = self._parse()
        names = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
        homes = (operators, torch.nn.functional, torch.ops.aten)
        scope = {"aten": torch.ops.aten} | {
            name: next(getattr(home, name) for home in homes if hasattr(home, name))
            for name in names
            if hasattr(tkops.ops, name)
        }
        parameters = ", ".join(f"input{number + 1}" for number in range(len(inputs)))
        function: Function = eval(f"lambda {parameters}: {ast.unparse(body)}", scope)
        return function

    def ours(self) -> Function:
        function = self.function(torch.ops.tk)
        return tkops.fuse(function) if self.kind == "chain" else function


def read_cases() -> list[Case]:
    path = Path(__file__).with_name("cases.txt")
    lines = [line for line in path.read_text().splitlines() if line.strip() and line[0] != "#"]
    return [Case(*map(str.strip, line.split("|"))) for line in lines]
