"""Puts back the TorchScript functions that PyTorch 2.16 hides, since C++ still runs such models."""

import torch
from torch.jit import _freeze, _script, _serialization, _trace

for function in (
    _script.script,
    _trace.trace,
    _freeze.freeze,
    _serialization.save,
    _serialization.load,
):
    vars(torch.jit).setdefault(function.__name__, function)
