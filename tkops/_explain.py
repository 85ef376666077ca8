"""What ``explain`` tells of a fused function."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.autograd.graph import GradientEdge, Node

from tkops import _C, _torch_private


@dataclasses.dataclass(frozen=True)
class _Entry:
    """As LogEntry in csrc/fuse/log.h."""

    operators: tuple[str, ...]
    launches: int
    bytes_moved: int
    split: str
    outside: str

    def __str__(self) -> str:
        if not self.operators:
            return f"split: {self.split}" if self.split else f"outside: {self.outside}"
        kind = {0: "slabs", 1: "kernel"}.get(self.launches, f"{self.launches} kernels")
        return f"{kind}: {', '.join(self.operators)} ({self.bytes_moved:,} bytes)"


@dataclasses.dataclass(frozen=True)
class Explanation:
    """What one call of a fused function ran, in order. Printing it gives a line for each."""

    _entries: tuple[_Entry, ...]
    _run_backward: Callable[[], object] | None = dataclasses.field(default=None, compare=False)

    @property
    def groups(self) -> list[list[str]]:
        """The operators of each fused group."""
        return [list(entry.operators) for entry in self._entries if entry.operators]

    @property
    def bytes_moved(self) -> list[int]:
        """What each group loads and stores."""
        return [entry.bytes_moved for entry in self._entries if entry.operators]

    @property
    def launches(self) -> int:
        """The kernels that the groups took. On the CPU, each group counts as one."""
        return sum(entry.launches or 1 for entry in self._entries if entry.operators)

    @property
    def splits(self) -> list[str]:
        """Why the chain was split, for each time that it was."""
        return [entry.split for entry in self._entries if entry.split]

    @property
    def outside(self) -> list[str]:
        """The operators, or autograd's nodes, that ran unfused."""
        return [entry.outside for entry in self._entries if entry.outside]

    @property
    def lines(self) -> tuple[str, ...]:
        """A line of text for each group, each split and each operator outside."""
        return tuple(map(str, self._entries))

    @functools.cached_property
    def backward(self) -> "Explanation | None":
        """The same for the call's gradients, if it has any. They are computed, and dropped."""
        return Explanation(_logged(self._run_backward)[1]) if self._run_backward else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation, (self._entries,)  # autograd's graph cannot be pickled

    def __repr__(self) -> str:
        forward = "\n".join(self.lines) or "nothing was fused"
        try:
            backward = repr(self.backward).splitlines() if self.backward else []
        except RuntimeError as error:
            backward = [f"raised: {error}"]
        return "\n  ".join([f"{forward}\nbackward:", *backward]) if backward else forward


def _logged(function: Callable[[], Any]) -> tuple[Any, tuple[_Entry, ...]]:
    with torch.autograd.set_multithreading_enabled(False):  # a log is one thread's
        result, entries = _C.logged(function)
    return result, tuple(_Entry(*entry) for entry in entries)


def _tensors_in(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)


def _edges_out(nodes: list[Node], made: range) -> list[GradientEdge]:
    """Where gradients leave the nodes that have these sequence numbers."""
    seen, edges = set(nodes), {}
    while nodes:
        for node, number in nodes.pop().next_functions:
            if node is not None and _torch_private.sequence_number(node) not in made:
                edges[node, number] = GradientEdge(node, number)
            elif node is not None and node not in seen:
                seen.add(node)
                nodes.append(node)
    return list(edges.values())


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    first = _torch_private.sequence_number()
    result, entries = _logged(lambda: _C.call_fused(function, args, kwargs))
    made = range(first, _torch_private.sequence_number())
    ends = {
        tensor: tensor.grad_fn
        for tensor in _tensors_in(result)
        if tensor.grad_fn is not None and _torch_private.sequence_number(tensor.grad_fn) in made
    }

    def run_backward() -> object:
        edges, ones = _edges_out(list(ends.values()), made), list(map(torch.ones_like, ends))
        return torch.autograd.grad(list(ends), edges, ones, retain_graph=True, allow_unused=True)

    return Explanation(entries, run_backward if ends else None)
