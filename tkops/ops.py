"""The operators of ``torch.ops.tk``: the same objects, here with types for editors and checkers."""

import torch

from tkops import _C, _torch_private

_torch_private.speed_up_lookups()
for _name in _C.operator_names():
    globals()[_name] = _operator = _torch_private.speed_up(_name)
    _operator.__doc__ = f"Gives what ``aten::{_name}`` gives.\n\n{_torch_private.schemas(_name)}"

align = torch.ops.tk.align
align.__doc__ = f"""A view of ``other`` whose dims line up with those of ``self`` from ``axis`` on.

{_torch_private.schemas("align")}"""
