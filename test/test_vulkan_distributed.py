"""torch.distributed with Vulkan tensors. The calls are in collectives.py."""

from support import TESTS, needs_vulkan, run_python


@needs_vulkan
def test_every_collective_gives_what_it_does_on_the_cpu(tmp_path):
    printed = run_python(
        f"""
        import sys; sys.path.insert(0, "{TESTS}")
        import collectives, torch
        torch.multiprocessing.spawn(collectives.run, ("file://{tmp_path}/store",), nprocs=2)
        """,
        GLOO_SOCKET_IFNAME="lo",
    )
    assert printed.count("passed") == 2
