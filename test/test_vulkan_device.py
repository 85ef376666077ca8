"""Finding and starting a Vulkan device, and tkops.vulkan."""

import os
from pathlib import Path

import pytest
import torch
from support import (
    LAYERS,
    PRESENT,
    needs_vulkan,
    run_python,
)

import tkops

V = "vulkan"


@pytest.mark.skipif("CI" not in os.environ, reason="only CI must have a Vulkan device")
def test_ci_has_a_device_and_the_validation_layer():
    assert PRESENT[V]
    assert LAYERS
    assert "libVkLayer_khronos_validation" in Path("/proc/self/maps").read_text()


@needs_vulkan
def test_the_module_follows_torch_cuda():
    assert torch.vulkan is tkops.vulkan
    assert tkops.vulkan.get_device_name() == tkops.vulkan.get_device_name("vulkan:0") != ""
    before = tkops.vulkan.memory_allocated()
    x = torch.empty(100 << 20, dtype=torch.uint8, device=V)
    assert tkops.vulkan.memory_allocated() == before + x.nbytes
    del x
    reserved = tkops.vulkan.memory_reserved()
    tkops.vulkan.empty_cache()
    assert tkops.vulkan.memory_allocated() == before
    assert tkops.vulkan.memory_reserved() <= reserved - (100 << 20)
    with pytest.raises(RuntimeError, match="there is no vulkan:63"):
        torch.empty(1, device="vulkan:63")


@needs_vulkan
def test_every_stream_is_the_one_queue():
    with torch.Stream(V) as stream:
        x = torch.ones(3, device=V)
        x.record_stream(stream)
    tkops.vulkan.current_stream().wait_stream(stream)
    assert stream == tkops.vulkan.current_stream()
    assert x.tolist() == [1] * 3


@needs_vulkan
def test_backward_works_when_vulkan_starts_after_the_first_one():
    run_python("""
        import torch, tkops
        for device in ["cpu", *["cuda"] * torch.cuda.is_available(), "vulkan"] * 2:
            x = torch.ones(2, device=device, requires_grad=True)
            (x * 3).sum().backward()
            assert x.grad.tolist() == [3, 3]
    """)


@needs_vulkan
def test_a_forked_child_gets_a_clear_error():
    printed = run_python("""
        import os, torch, tkops
        x = torch.ones(2, device="vulkan")
        if os.fork() == 0:
            try:
                x + 1
            except RuntimeError as error:
                print(error, flush=True)
            del x
            os._exit(0)
        assert os.wait()[1] == 0
        assert (x + 1).tolist() == [2, 2]
    """)
    assert "use the 'spawn' start method" in printed


def test_with_no_driver_it_says_what_to_install():
    printed = run_python(
        """
        import torch, tkops.__main__
        assert not tkops.vulkan.is_available()
        assert tkops.__main__.main() == 0
        try:
            torch.ones(1).to("vulkan")
        except RuntimeError as error:
            print(error)
        """,
        VK_DRIVER_FILES="/nonexistent",
        VK_ICD_FILENAMES="/nonexistent",
    )
    assert printed.count("mesa-vulkan-drivers") == 2


def test_with_no_loader_it_says_what_to_install(tmp_path):
    for name in ("libvulkan.so", "libvulkan.so.1"):
        (tmp_path / name).write_text("not a library")
    printed = run_python(
        "import tkops.__main__ as m; assert m.main() == 0",
        LD_LIBRARY_PATH=f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}",
    )
    assert "install libvulkan1" in printed
