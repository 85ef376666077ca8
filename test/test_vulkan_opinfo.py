"""Every operator in PyTorch's OpInfo database, on Vulkan against the CPU. See opinfo.py.

By default an operator gets up to 24 of its samples in float32 and float16. TK_OPINFO=full gives it
all of them, in bfloat16 as well.
"""

import dataclasses
import fnmatch
import os
import re
from pathlib import Path

import opinfo
import pytest
import torch
from support import needs_vulkan
from torch.testing._internal.common_methods_invocations import op_db

import tkops

pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore")]

FULL = os.environ.get("TK_OPINFO") == "full"

# The table of operators that make trips, and the version of PyTorch that it is for.
MANUAL = (Path(__file__).parents[1] / "docs" / "vulkan.md").read_text()
LISTED_VERSION, TABLE = re.search(
    r"OpInfo database of PyTorch ([\d.]+\d).*?\n(\|.*?)\n\n", MANUAL, re.S
).groups()
LISTED = re.findall("`(.*?)`", TABLE)
CHECKS_TRIPS = torch.__version__.startswith(f"{LISTED_VERSION}.")


@dataclasses.dataclass
class Fault:
    reason: str
    message: str  # what each failure must say
    is_sure: bool = True  # else it depends on how the processor and the driver round


SPARSE = Fault("Vulkan has no sparse tensors", "NotImplementedError.*[Ss]parse")
INDEX_ERROR = Fault(
    "a bad dim is an IndexError, as on CUDA, where the CPU's own kernel fails an assertion",
    "gave IndexError.*, not RuntimeError",
)
CANCELS = Fault(
    "PyTorch's formula rounds terms to 16 bits that then cancel, and the CPU lands nearer float64",
    r"off by (0\.00|[\d.]+e-05)",
    is_sure=False,
)
TWO_ELEMENTS = Fault(
    "over two elements the gradient is the size of its rounding, and the CPU lands nearer float64",
    r"off by 1\.\d+e-05",
    is_sure=False,
)
HUGE_TERMS = Fault(
    "PyTorch's formula subtracts terms near 10,000, and the CPU is as far from float64",
    "off by 0.00",
    is_sure=False,
)

# The ways of calling an operator that fail, for one sample at least. The rest must pass.
EXPECTED = {
    "sparse.mm.reduce": (SPARSE, "forward backward"),
    "sparse.sampled_addmm": (SPARSE, "forward backward out"),
    "to_sparse": (SPARSE, "forward backward"),
    "narrow_copy": (INDEX_ERROR, "error"),
    ("_batch_norm_with_update", torch.bfloat16): (CANCELS, "tangent"),
    ("nn.functional.multilabel_soft_margin_loss", torch.float16): (CANCELS, "tangent"),
    ("nn.functional.rms_norm", torch.float16): (CANCELS, "tangent"),
    ("nn.functional.group_norm", torch.float32): (TWO_ELEMENTS, "backward"),
    ("logcumsumexp", torch.float32): (HUGE_TERMS, "backward"),
    ("dist", torch.bfloat16): (CANCELS, "backward"),
}


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """The CPU's threads race where indices repeat, as in max_unpool2d."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def check(info, ways, samples, dtype=None):
    """`ways` maps names to functions of opinfo.py."""
    fault, names = EXPECTED.get((info.full_name, dtype)) or EXPECTED.get(info.full_name, (None, ""))
    expected, failed = ways.keys() & names.split(), set()
    trips = set()
    for name, way in ways.items():
        usual = opinfo.spread(samples)
        for sample in samples if FULL or name in expected else usual:
            tkops.vulkan.reset_fallback_counts()
            try:
                opinfo.compare(way, info, sample, "vulkan")
            except AssertionError as error:
                if name not in expected or not re.search(fault.message, str(error)):
                    raise AssertionError(f"{name}, with {sample.summary()}") from error
                failed.add(name)
            if name in ("forward", "backward") and any(sample is one for one in usual):
                trips |= tkops.vulkan.fallback_counts().keys()
    runs = not info.name.startswith(opinfo.CUDA_ONLY)
    if CHECKS_TRIPS and runs and dtype == opinfo.dtypes_of(info)[0]:
        is_listed = any(fnmatch.fnmatchcase(info.full_name, pattern) for pattern in LISTED)
        assert is_listed == bool(trips), f"update docs/vulkan.md: its trips are {sorted(trips)}"
    assert failed == expected or not fault.is_sure, "it passes; take it off the list"
    if failed:
        pytest.xfail(fault.reason)


@pytest.mark.parametrize(
    ("info", "dtype"),
    [
        pytest.param(info, dtype, id=f"{info.full_name}-{dtype}")
        for info in op_db
        for dtype in opinfo.dtypes_of(info, FULL)
    ],
)
def test_samples(info, dtype):
    samples = opinfo.samples_of(info, dtype)
    if info.name == "grid_sampler_3d" and not FULL:  # its large batches take lavapipe a minute
        samples = [sample for sample in samples if len(sample.input) <= 2]
    if not info.name.startswith(opinfo.CUDA_ONLY):  # so that no test passes by failing everywhere
        first = opinfo.attempt(opinfo.forward, info, samples[0], "cpu")
        assert not isinstance(first, Exception), first
    check(info, {way.__name__: way for way in opinfo.ways_to_call(info, dtype)}, samples, dtype)


@pytest.mark.parametrize(
    "info", [info for info in op_db if info.error_inputs_func], ids=lambda info: info.full_name
)
def test_errors(info):
    check(info, {"error": opinfo.forward}, opinfo.error_samples_of(info))


@pytest.mark.skipif(not CHECKS_TRIPS, reason="the list is for another PyTorch")
def test_each_name_in_the_list_of_trips_is_an_operators():
    names = [info.full_name for info in op_db]
    assert [pattern for pattern in LISTED if not fnmatch.filter(names, pattern)] == []
