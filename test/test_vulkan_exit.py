"""A process ends cleanly whatever Vulkan has in hand. lavapipe compiles a kernel on a thread of its
own at the first launch, so its cache is off here."""

import os
import subprocess

import pytest
from support import BUILD, VALIDATION_MESSAGE, needs_vulkan, run_python

import tkops

pytestmark = needs_vulkan

NO_CACHE = {"MESA_SHADER_CACHE_DISABLE": "true", "TK_CACHE_DIR": "/dev/null/none"}

SCRIPTS = {
    "queued": """
        import torch, tkops
        x = torch.ones(64, 64).to("vulkan")
        (x * 2).cpu()
        y = x.abs().pow(2.3).exp()
    """,
    "submitted": """
        import torch, tkops
        x = torch.ones(1 << 18, device="vulkan", requires_grad=True)
        x.sum().backward()
        y = x.detach().pow(2.3)
        for _ in range(300):
            y = y * 1.001
    """,
    "only_a_thread_used_it": """
        import threading, torch

        def work():
            import tkops
            torch.ones(64, 64).to("vulkan").abs().pow(2.3).exp()

        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """,
    # In TorchScript, because PyTorch aborts if a daemon thread comes back from any of its operators
    # while the interpreter shuts down.
    "daemon_threads": """
        import threading, time, torch, tkops

        unit = torch.jit.CompilationUnit('''
            def work(x: Tensor, started: Tensor):
                started.add_(1)
                while bool(x.sum() > 0):
                    for dtype in [torch.half, torch.bfloat16, torch.float, torch.double]:
                        started.add_(x.to(dtype).pow(2.3).log().sum().cpu())
        ''')
        x = torch.ones(64, 64).to("vulkan")
        for started in torch.zeros(2, 1):
            threading.Thread(target=unit.work, args=(x, started), daemon=True).start()
            while not started:
                time.sleep(0.01)
        y = x.abs().exp()
    """,
}


@pytest.mark.parametrize("way", SCRIPTS)
def test_from_python(way):
    assert run_python(SCRIPTS[way], timeout=120, **NO_CACHE) == ""


@pytest.mark.parametrize(
    "way",
    [
        "queued",
        "submitted",
        "from_another_thread",
        "detached_threads",
        "read_in_destructor",
        "joined_in_destructor",
    ],
)
def test_from_cpp(way):
    # Unlike the drivers, the validation layer cannot be called once its statics are destroyed.
    layers = {"VK_INSTANCE_LAYERS": ""} if way.endswith("in_destructor") else {}
    done = subprocess.run(
        [BUILD / "test/cpp/tk_vulkan_exit", way],
        env=os.environ | NO_CACHE | layers,
        text=True,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not VALIDATION_MESSAGE.search(done.stdout), done.stdout
    read_at_exit = ["2.71828"] if way == "read_in_destructor" else []
    assert done.stdout.split() == [str(tkops.vulkan.device_count()), *read_at_exit]
