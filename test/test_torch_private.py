"""A test for each private name of PyTorch's that tkops/_torch_private.py relies on.

csrc/vulkan/torch_private.cpp has test_backward_works_when_vulkan_starts_after_the_first_one.
"""

import pickle
import pkgutil

import pytest
import torch
from support import needs_vulkan, run_python, tk

from tkops import _C, _torch_private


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


def test_the_functions_that_end_a_chain_exist_and_can_be_hooked():
    _torch_private.end_chains_outside_dispatcher()
    missing = set()
    for (_, writes), owners in _torch_private._CHAIN_ENDS.items():
        for owner, names in owners.items():
            for name in names.split():
                try:
                    _C.end_chains_at(vars(pkgutil.resolve_name(owner))[name], name, writes)
                except (AttributeError, KeyError):
                    missing.add((owner, name))
    of_later_versions = {"capture_end_pre", "start_joinable_thread", "_swap_data_ptr_"}
    for owner, name in missing:
        of_cuda = "cuda" in (owner + name).lower() and torch.version.cuda is None
        assert name in of_later_versions or owner.endswith("_acceleratorGraph") or of_cuda


def test_decompositions_are_found_by_name():
    assert _torch_private.decomposition("dot", "")(torch.ones(3), torch.ones(3)).item() == 3


def test_the_device_module_is_registered():
    assert torch.get_device_module("vulkan").__name__ == "tkops.vulkan"


@needs_vulkan
def test_storages_clone_and_move_even_as_the_first_use_of_vulkan():
    run_python("""
        import torch, tkops
        storage = torch.arange(3, dtype=torch.uint8).untyped_storage()
        moved = storage.to(device=torch.device("vulkan")).clone()
        assert moved.device.type == "vulkan"
        assert moved.cpu().tolist() == storage.clone().tolist() == [0, 1, 2]
        assert torch.UntypedStorage([4, 5], device="vulkan").cpu().tolist() == [4, 5]
        assert torch.UntypedStorage(device="vulkan:0").nbytes() == 0
    """)


@needs_vulkan
def test_amended_functions_keep_their_keywords_and_pickle():
    torch.ones(1, device="vulkan")
    text = torch._tensor_str._tensor_str
    assert text(torch.ones(2), indent=0) == text(self=torch.ones(2), indent=0) == "[1., 1.]"
    for function in (text, torch.UntypedStorage.__new__):
        assert pickle.loads(pickle.dumps(function)) is function
    assert torch.UntypedStorage(3, device="meta").device.type == "meta"


@needs_vulkan
def test_a_storages_bytes_are_swapped():
    for device in ("vulkan", "cpu"):
        x = torch.tensor([1, 2], dtype=torch.int16, device=device)
        x.untyped_storage().byteswap(torch.int16)
        assert x.tolist() == [256, 512]


@needs_vulkan
def test_printing_takes_no_fallback(monkeypatch):
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    assert (
        repr(torch.tensor([0.5, 2.0]).to("vulkan")) == "tensor([0.5000, 2.0000], device='vulkan:0')"
    )


@needs_vulkan
def test_a_storage_is_freed_and_regrown():
    for device in ("vulkan", "cpu"):
        x = torch.arange(4, dtype=torch.uint8, device=device)
        storage = x.untyped_storage()
        assert storage.resize_(9) is storage
        assert (storage.nbytes(), x.tolist()) == (9, [0, 1, 2, 3])
        assert storage.resize_(2).cpu().tolist() == [0, 1]
        assert storage.resize_(0).nbytes() == 0
        storage.resize_(4)
        assert x.fill_(7).tolist() == [7] * 4
        with pytest.raises(RuntimeError):
            storage.resize_(-1)


@needs_vulkan
def test_type_names():
    x, on_host = torch.ones(2, device="vulkan").half(), torch.ones(2)
    assert (x.type(), on_host.type()) == ("torch.vulkan.HalfTensor", "torch.FloatTensor")
    assert x.type(x.type()) is x
    for moved in (on_host.type(x.type()), on_host.type_as(x), x.float().type(torch.half)):
        assert (moved.device, moved.dtype, moved.tolist()) == (x.device, x.dtype, [1, 1])
    assert x.type(torch.FloatTensor).type() == x.type("torch.FloatTensor").type() == on_host.type()
    with pytest.raises(ValueError, match="invalid type"):
        x.type("torch.vulkan.NoTensor")


@needs_vulkan
def test_legacy_new():
    x = torch.arange(6, dtype=torch.int16).view(2, 3)
    there = x.to("vulkan")
    for args in [(), (4,), (4, 5), (torch.Size([4, 5]),), ([4, 5],), ((4, 5),), ([[1], [2]],)]:
        got, want = there.new(*args), x.new(*args)
        assert (got.device, got.dtype, got.shape) == (there.device, want.dtype, want.shape)
        assert not args or type(args[0]) not in (list, tuple) or got.tolist() == want.tolist()
    for source in (there, there.untyped_storage()):
        assert there.new(source).data_ptr() == there.data_ptr()
    for bad in (lambda: there.new(x), lambda: there.new(2, device="cpu"), lambda: there.new("a")):
        with pytest.raises((TypeError, RuntimeError)):
            bad()
