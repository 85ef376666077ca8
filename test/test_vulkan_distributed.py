"""torch.distributed with Vulkan tensors. The calls are in collectives.py."""

from support import needs_vulkan, run_on_two_ranks


@needs_vulkan
def test_every_collective_gives_what_it_does_on_the_cpu(tmp_path):
    printed = run_on_two_ranks("collectives", tmp_path)
    assert printed.count("passed") == 2
