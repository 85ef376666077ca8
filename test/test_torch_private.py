"""A test for each private name of PyTorch's that tkops/_torch_private.py relies on.

csrc/vulkan/torch_private.cpp has test_backward_works_when_vulkan_starts_after_the_first_one.
"""

import torch
from support import needs_vulkan, tk


def test_packets_and_overloads_call_their_op():
    for operator in (tk.add, tk.add.Tensor):
        assert type(operator._op).__name__ == "builtin_function_or_method"
        assert operator(2, torch.ones(1)).item() == 3  # which only our parser takes


def test_our_packets_and_namespace_pass_for_stock_ones():
    assert isinstance(tk.add, type(torch.ops.aten.add))
    assert tk.add.Tensor.overloadpacket is tk.add is torch.ops.tk.add
    assert tk.add.__module__ == tk.align.__module__ == "torch._ops.tk"
    assert tk.add(self=torch.ones(1), other=2).item() == 3
    assert not hasattr(tk, "no_such_operator")


def test_torchscript_knows_our_function_for_the_operator():
    def function(x):
        return torch.ops.tk.neg(x)

    assert "tk::neg" in str(torch.jit.script(function).graph)


def test_schemas_are_listed_by_name():
    assert tk.neg.__doc__.count("tk::neg") == 2


def test_the_device_module_is_registered():
    assert torch.get_device_module("vulkan").__name__ == "tkops.vulkan"


@needs_vulkan
def test_storages_clone_and_move():
    storage = torch.arange(3, dtype=torch.uint8).untyped_storage()
    moved = storage.to(device=torch.device("vulkan")).clone()
    assert moved.device.type == "vulkan"
    assert moved.cpu().tolist() == storage.clone().tolist() == [0, 1, 2]


@needs_vulkan
def test_printing_takes_no_fallback(monkeypatch):
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    assert (
        repr(torch.tensor([0.5, 2.0]).to("vulkan")) == "tensor([0.5000, 2.0000], device='vulkan:0')"
    )
