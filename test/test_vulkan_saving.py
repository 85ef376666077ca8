"""Saving, loading and copying Vulkan tensors and modules."""

import copy
import io
import pickle

import pytest
import torch
from support import (
    assert_same,
    needs_vulkan,
    random,
)
from torch import nn

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


def test_copying_and_pickling_keep_views_together():
    x = random((4, 4)).to(V)
    buffer = io.BytesIO()
    torch.save((x, x[1]), buffer)
    for base, row in (copy.deepcopy((x, x[1])), torch.load(io.BytesIO(buffer.getvalue()))):
        assert base.device == x.device
        assert_same(base, x)
        row.zero_()
        assert base[1].tolist() == [0] * 4 != x[1].tolist()
    assert_same(pickle.loads(pickle.dumps(x)), x)
    assert torch.load(io.BytesIO(buffer.getvalue()), map_location="cpu")[0].is_cpu


@pytest.mark.parametrize("location", [V, "vulkan:0", torch.device(V), {"cpu": "vulkan:0"}], ids=str)
def test_map_location(location):
    buffer = io.BytesIO()
    torch.save(torch.arange(3), buffer)
    loaded = torch.load(io.BytesIO(buffer.getvalue()), map_location=location)
    assert (loaded.device.type, loaded.tolist()) == (V, [0, 1, 2])


@pytest.mark.skipif(not hasattr(torch.jit, "load"), reason="this PyTorch has no TorchScript")
@pytest.mark.parametrize("frozen", [False, True])
def test_torchscript_loads_onto_it(frozen, tmp_path):
    model, x, path = nn.LayerNorm(3).eval(), random((2, 3)), tmp_path / "model.pt"
    model.bias = model.weight = nn.Parameter(random((3,)))
    scripted = torch.jit.script(model)
    torch.jit.save(torch.jit.freeze(scripted) if frozen else scripted, path)
    for source in (path, io.BytesIO(path.read_bytes())):
        loaded = torch.jit.load(source, map_location=V)
        assert_same(loaded(x.to(V)), model(x), exact=False)
        assert frozen or loaded.weight.data_ptr() == loaded.bias.data_ptr()
    assert frozen or torch.jit.load(path, map_location="meta").weight.is_meta
