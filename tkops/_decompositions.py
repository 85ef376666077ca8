"""The aten operators that Vulkan runs through PyTorch's own decompositions.

Those are written for compilers, and some are less accurate than the kernel, overflow, take
quadratic memory or skip a check. So each is listed with the calls that it is right for, and
test/test_vulkan_decompositions.py holds it to the CPU. csrc/dispatch/decompose.cpp sees to
devices, ``out=`` and in-place forms, and sends to the CPU whatever is declined here.

Left out on purpose: ``multilabel_margin_loss`` (quadratic), ``grid_sampler_2d`` and
``multi_margin_loss`` (NaNs where the kernel has none), and ``ldexp`` (overflows).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tkops import _C, _torch_private

_NARROW = frozenset({torch.float16, torch.bfloat16})
_FLOATS = _NARROW | {torch.float32, torch.float64}
_NUMBERS = _FLOATS | {torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_REALS = _NUMBERS | {torch.bool}


class _Rule(NamedTuple):
    dtypes: frozenset[torch.dtype] = _FLOATS  # all its tensors must have the same one of these
    computes: bool = True  # so 16-bit floats are widened, and the results rounded once
    keeps_layout: bool = False  # its results are laid out as its inputs, and not contiguous
    holds: Callable[..., object] = lambda *args, **kwargs: True  # what else its arguments must meet


_ELEMENTWISE = _Rule(keeps_layout=True)
_MOVES = _Rule(_REALS, computes=False)

RULES: dict[str, _Rule] = {
    "channel_shuffle": _MOVES._replace(holds=lambda x, groups: x.is_contiguous()),
    "glu": _ELEMENTWISE._replace(holds=lambda x, dim: x.dim() > 0),
    "glu_backward": _Rule(holds=lambda grad, x, dim: grad.shape == x.chunk(2, dim)[0].shape),
    "heaviside": _MOVES._replace(keeps_layout=True),
    "linalg_cross": _Rule(),
    "renorm": _Rule(),
    "sinc": _ELEMENTWISE,
    "special_entr": _ELEMENTWISE,
    "special_xlog1py": _ELEMENTWISE,
    "trace": _Rule(_NUMBERS, computes=False),
}


def _laid_out(result: Tensor, rule: _Rule, inputs: list[Tensor]) -> Tensor:
    if not rule.keeps_layout:
        return result.contiguous()
    # Of two layouts the first wins, where a decomposition may have ended with the second. The
    # comparison is never computed.
    strides = (torch.eq(*inputs) if len(inputs) == 2 else result).stride()
    if result.stride() == strides:
        return result
    return result.new_empty_strided(result.shape, strides).copy_(result)


def _run(name: str, overload: str, args: list[Any], kwargs: dict[str, Any]) -> list[Tensor]:
    rule = RULES[name]
    tensors = {at: x for at, x in enumerate(args) if isinstance(x, Tensor)}
    dtypes = {x.dtype for x in tensors.values()}
    if len(dtypes) > 1 or not dtypes <= rule.dtypes or not rule.holds(*args, **kwargs):
        return []
    widens = rule.computes and not dtypes.isdisjoint(_NARROW)
    if widens:
        args = [x.float() if at in tensors else x for at, x in enumerate(args)]
    returned = _torch_private.decomposition(name, overload)(*args, **kwargs)
    results = [returned] if isinstance(returned, Tensor) else list(returned)
    if widens:
        results = [x.to(next(iter(dtypes))) for x in results]
    return [_laid_out(x, rule, [*tensors.values()]) for x in results]


def _attempt(name: str, overload: str, args: list[Any], kwargs: dict[str, Any]) -> list[Tensor]:
    try:
        return _run(name, overload, args, kwargs)
    except Exception:  # the CPU's kernel says what is wrong with the call, if anything is
        return []


def install() -> None:
    """Nothing is looked up until an operator needs it."""
    _torch_private.hide_from_dynamo(_attempt)
    _C.vulkan_decompose_with(set(RULES), _attempt)
