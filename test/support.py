"""What the tests share: the devices, tensors of any layout, and the comparison with aten."""

import math
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

import tkops

TESTS = Path(__file__).parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("TK_BUILD_DIR", ROOT / "build" / torch.__version__.split("+")[0]))

VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
VALIDATION_MESSAGE = re.compile(r"Validation (Error|Warning|Performance)|VUID-")
LAYERS = [VALIDATION_LAYER] if any(Path("/usr/share/vulkan").rglob("*validation.json")) else []
os.environ.setdefault("VK_INSTANCE_LAYERS", ":".join(LAYERS))
os.environ["VK_LAYER_SETTINGS_PATH"] = str(TESTS)
LAVAPIPE = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)

# Each hit of each of tkops' caches is compared with a fresh result.
os.environ["TK_CHECK_CACHES"] = "1"
# Chains do not step aside for small CPU tensors.
os.environ["TK_FUSE_CPU_BYTES"] = "0"


def run_on_two_ranks(module, directory):
    """Run `module.run(rank, address)` in two processes, and return what they printed."""
    return run_python(
        f"""
        import sys; sys.path.insert(0, "{TESTS}")
        import torch, {module}
        torch.multiprocessing.spawn({module}.run, ("file://{directory}/store",), nprocs=2)
        """,
        GLOO_SOCKET_IFNAME="lo",
    )


def with_test_layer(**settings):
    """The environment that puts test/cpp/vulkan_layer.cpp below the validation layer."""
    searched = os.environ.get("VK_LAYER_PATH")  # which the loader lets nothing add to
    ours = str(BUILD / "test" / "cpp")
    return {
        **({"VK_LAYER_PATH": f"{searched}:{ours}"} if searched else {"VK_ADD_LAYER_PATH": ours}),
        "VK_INSTANCE_LAYERS": ":".join([*LAYERS, "VK_LAYER_TK_test"]),
        **{f"TK_LAYER_{name.upper()}": str(value) for name, value in settings.items()},
    }


# TK_TEST_LAVAPIPE makes Debian's lavapipe the only Vulkan device, with these traits. conftest.py
# checks each.
#   kept      it keeps denormals
#   flushed   it flushes denormals
#   loose     its built-in functions are as wrong as Vulkan allows
TRAITS = set(os.environ.get("TK_TEST_LAVAPIPE", "").split())
if TRAITS:
    assert TRAITS.issubset({"kept", "flushed", "loose"}), TRAITS
    os.environ["VK_DRIVER_FILES"] = str(LAVAPIPE)
if "loose" in TRAITS:
    os.environ.update(with_test_layer(loose=1))
if "flushed" in TRAITS:
    torch.set_flush_denormal(True)  # lavapipe's threads inherit it as they start
    torch.empty(1, device="vulkan")
    torch.set_flush_denormal(False)

PRESENT = {"cpu": True, "cuda": torch.cuda.is_available(), "vulkan": tkops.vulkan.is_available()}
DEVICES = [device for device, present in PRESENT.items() if present]
needs_cuda = pytest.mark.skipif(not PRESENT["cuda"], reason="there is no CUDA device")
needs_vulkan = pytest.mark.skipif(not PRESENT["vulkan"], reason="there is no Vulkan device")

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
REAL_DTYPES = [torch.bool, *INTEGERS, *FLOATS]
COMPLEX = [torch.complex64, torch.complex128]
ERRORS = (IndexError, TypeError, ValueError, NotImplementedError, RuntimeError)  # subclasses first

tk = torch.ops.tk


def words(text):
    return text.split()


def examples(count):
    """Settings for a property test. Spelled out, since PyTorch's test code sets its own."""
    import hypothesis  # here, so that the other tests run where it is not installed

    checks = list(hypothesis.HealthCheck)
    return hypothesis.settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=checks,
    )


def dtypes_of(device):
    """Vulkan's kernels are slow to compile, so its complex ones have a shorter test file."""
    return REAL_DTYPES if device == "vulkan" else REAL_DTYPES + COMPLEX


def past_small(device):
    """An element count at which the planner uses its vector kernels on this device."""
    software = device == "vulkan" and tkops.vulkan.get_device_properties().kind == "software"
    return 2_000 if software or device == "cpu" else 40_000


def exact(shape, dtype=torch.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return torch.randint(-2, 3, shape).to(dtype)


def random(shape, dtype=torch.float32):
    """Values of both signs, and no zeros outside bool."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point or dtype.is_complex:
        return (torch.randn(shape, dtype=torch.promote_types(dtype, torch.float32)) * 2 + 0.5).to(
            dtype
        )
    sign = 1 if dtype == torch.uint8 else torch.randint(2, shape) * 2 - 1
    return (torch.randint(1, 100, shape) * sign).to(dtype)


def strided(shape, dtype=torch.float32, order=None, step=1, pad=0, offset=0):
    """A random tensor with dims laid out in `order`, slowest first, and gaps as asked."""
    strides, stride = [0] * len(shape), step
    for dim in reversed(order or range(len(shape))):
        strides[dim] = stride
        stride, pad = stride * max(shape[dim], 1) + pad, 0
    return random((offset + stride,), dtype).as_strided(shape, strides, offset)


def whole(tensor):
    """All of a tensor's storage."""
    return tensor.as_strided((tensor.untyped_storage().nbytes() // tensor.itemsize,), (1,), 0)


def move(value, device):
    """A copy on `device` with the same strides, offset and surroundings."""
    if isinstance(value, (list, tuple)):
        return type(value)(move(item, device) for item in value)
    if isinstance(value, dict):
        return {key: move(item, device) for key, item in value.items()}
    if not isinstance(value, torch.Tensor):
        return value
    storage = whole(value.detach()).to(device, copy=True)
    moved = storage.as_strided(value.shape, value.stride(), value.storage_offset())
    return moved.requires_grad_(value.requires_grad)


def outcome(function, *args, **kwargs):
    """The result, or the kind of error."""
    try:
        return function(*args, **kwargs)
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))


def assert_same(got, want, exact=True, **tolerances):
    """Same error, or same dtype, shape, strides and values."""
    if isinstance(got, type) or isinstance(want, type):
        assert got is want
        return
    if isinstance(want, tuple):
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs, exact, **tolerances)
        return
    if want.numel() > 0:
        assert got.stride() == want.stride()
    if exact:
        tolerances = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(got.cpu(), want.cpu(), equal_nan=True, **tolerances)


def check_fused(function, *args, groups=None, exact=True, **tolerances):
    """Compares the fused call with the plain one, each on its own copy of the arguments."""
    device = args[0].device
    fused = tkops.fuse(function)
    with tkops.accelerate():  # so that both calls run our kernels on CUDA
        got, want = fused(*move(args, device)), function(*move(args, device))
    assert_same(got, want, exact, **tolerances)
    explanation = fused.explain(*move(args, device))
    assert groups is None or len(explanation.groups) == groups, explanation
    return explanation


def ulps(got, exact):
    """The largest error of `got`, in units in the last place, against a float64 `exact`."""
    info = torch.finfo(got.dtype)
    rounded = exact.to(got.dtype)
    spacing = torch.exp2(exact.abs().clamp(info.tiny, info.max).log2().floor()) * info.eps
    bounded = [t.double().clamp(-info.max, info.max) for t in (got, exact)]
    error = ((bounded[0] - bounded[1]).abs() / spacing).nan_to_num(math.inf)
    error[(got == rounded) | (got.isnan() & exact.isnan())] = 0
    return error.max().item()


def run_python(code, timeout=300, python=sys.executable, cwd=ROOT, **environment):
    """Run code in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [python, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        cwd=cwd,
        text=True,
        capture_output=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not VALIDATION_MESSAGE.search(done.stdout), done.stdout
    return done.stdout
