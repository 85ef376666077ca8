"""A device without 64-bit types computes int64 in two words, and leaves float64 to the CPU."""

from support import TESTS, needs_vulkan, run_python, with_test_layer

pytestmark = needs_vulkan


def run(function, **settings):
    code = f"import sys; sys.path.insert(0, '{TESTS}'); import minimal_device as m; m.{function}()"
    run_python(code, **with_test_layer(**settings))


def test_a_device_without_64_bit_types():
    run("without_either", minimal=1)


def test_a_device_with_float64_alone():
    run("with_float64_alone", no_int64=1)
