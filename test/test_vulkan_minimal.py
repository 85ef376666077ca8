"""A device without 64-bit types computes int64 in two words, and leaves float64 to the CPU."""

from support import TESTS, needs_vulkan, run_python, with_test_layer


@needs_vulkan
def test_a_device_without_64_bit_types():
    run_python(
        f"import sys; sys.path.insert(0, '{TESTS}'); import minimal_device; minimal_device.main()",
        **with_test_layer(minimal=1),
    )
