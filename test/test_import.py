"""Importing tkops, and using Vulkan, leave the rest of PyTorch as it was."""

import pytest
import torch
from support import needs_vulkan, run_python

SNAPSHOTS = """
import torch

NAMES = torch._C._dispatch_get_all_op_names()
KEYS = {"CPU", "CUDA", "Meta", "BackendSelect", "ADInplaceOrView", "AutogradCPU", "AutogradCUDA"}
KINDS = ("Sparse", "SparseCsr", "Quantized", "NestedTensor", "Autocast")
KEYS |= {kind + device for kind in KINDS for device in ("CPU", "CUDA")}
OWNERS = [torch, torch._tensor_str, torch.serialization, torch.amp.autocast_mode]
OWNERS += [torch.Tensor, torch.UntypedStorage, torch.TypedStorage, torch.autocast]


def kernels():
    tables = {name: torch._C._dispatch_dump_table(name).splitlines() for name in NAMES}
    return {(name, row) for name in NAMES for row in tables[name] if row.split(":")[0] in KEYS}


def attributes():
    return {(o.__name__, name): value for o in OWNERS for name, value in vars(o).items()}


def changed():
    now = attributes()
    return {key[1] for key in now if now[key] is not stock_attributes.get(key, ...)}


stock_kernels, stock_attributes = kernels(), attributes()
"""


def test_importing_starts_no_driver_and_no_thread():
    run_python("""
        import os, torch, tkops
        threads = len(os.listdir("/proc/self/task"))
        torch.ones(2, requires_grad=True).sum().backward()
        assert "libvulkan" not in open("/proc/self/maps").read()
        assert not torch.cuda.is_initialized()
        if not torch.cuda.is_available():  # CUDA alone gives autograd threads
            assert len(os.listdir("/proc/self/task")) == threads
            def with_backward(batch):
                x = torch.ones(2, requires_grad=True)
                torch.ops.tk.mul(x, 3).sum().backward()
                return x.grad
            loader = torch.utils.data.DataLoader(
                range(2), num_workers=1, collate_fn=with_backward, multiprocessing_context="fork"
            )
            assert [grad.tolist() for grad in loader] == [[3, 3]] * 2
    """)


@needs_vulkan
def test_only_what_the_docs_list_is_changed():
    run_python(
        SNAPSHOTS
        + """
import tkops
assert changed() == {"vulkan"}, changed()
assert tkops.vulkan.is_available()
assert "__new__" not in vars(torch.UntypedStorage)
torch.ones(1, device="vulkan")
assert changed() == {"vulkan", "__new__", "_tensor_str", "byteswap", "resize_"}, changed()
assert kernels() == stock_kernels, kernels() - stock_kernels
"""
    )


@needs_vulkan
def test_the_one_warning_about_overridden_kernels_is_left_to_the_program():
    program = """
        import warnings, torch
        {}
        assert not torch.is_warn_always_enabled()
        with warnings.catch_warnings(record=True) as caught:
            torch.library.Library("aten", "IMPL").impl("sin", torch.cos, "CPU")
        print(["Overriding a previously registered kernel" in str(w.message) for w in caught])
    """
    ours = 'import tkops; torch.ones(1, device="vulkan"); tkops.accelerate().disable()'
    assert run_python(program.format(ours)) == run_python(program.format(""))


def test_the_autocast_of_other_devices_is_pytorchs_own():
    def function(x):
        with torch.autocast(device_type="cpu", dtype=torch.bfloat16):
            return torch.mm(x, x)

    torch.compiler.reset()
    compiled = torch.compile(function, backend="eager", fullgraph=True)
    for version in (function, compiled):
        assert version(torch.ones(2, 2)).dtype == torch.bfloat16
    assert "prim::Enter" in str(torch.jit.script(function).graph)
    assert type(torch.autocast("cpu")) is torch.autocast
    with pytest.raises(ValueError, match="Expected `device_type` of type `str`"):
        torch.autocast(None)
