"""The operators of ``torch.ops.tk``: the same objects, here with types for editors and checkers."""

import torch

from tkops import _C, _torch_private

globals().update({name: _torch_private.speed_up(name) for name in _C.operator_names()})

align = torch.ops.tk.align
align.__doc__ = """align(other, self, axis) -> Tensor

A view of ``other`` whose dims line up with those of ``self`` from ``axis`` on."""
