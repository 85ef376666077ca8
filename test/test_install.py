"""The package as users get it: a wheel in a new environment, and the C++ library in that."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import torch
from support import DEVICES, ROOT, run_python

pytestmark = pytest.mark.xdist_group("install")


def run(*command, **options):
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("TK_BUILD_DIR", "PYTHONPATH")
    }
    done = subprocess.run(command, text=True, capture_output=True, env=environment, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new environment's interpreter and the wheel in it. It borrows this one's PyTorch."""
    place = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", "--without-pip", place / "venv")
    python = place / "venv/bin/python"
    packages = Path(
        run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    )
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "tkops" not in package.name:
            (packages / package.name).symlink_to(package)

    # The wheel comes from the source archive, which shows that the archive is complete.
    run(
        python,
        "-m",
        "build",
        "--no-isolation",
        "--skip-dependency-check",
        "--outdir",
        place,
        ROOT,
        cwd=place,
    )
    (wheel,) = place.glob("*.whl")
    run(python, "-m", "pip", "install", "--no-deps", "--no-index", wheel, cwd=place)
    return python, wheel


def test_the_wheel_works_outside_the_checkout(installed, tmp_path):
    python, wheel = installed
    assert run(python, "-m", "tkops", cwd=tmp_path).count(": ok") >= len(DEVICES)
    assert run(python, "-c", "import tkops; print(tkops.__file__)", cwd=tmp_path).startswith(
        str(python.parents[1])
    )
    assert {"tkops/py.typed", "tkops/ops.pyi", "tkops/_C.pyi"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )


def test_the_libtorch_example_builds_against_the_installed_package(installed, tmp_path):
    python, _ = installed
    example = ROOT / "examples/libtorch"
    prefix = run(python, "-c", "import tkops; print(tkops.cmake_prefix_path)", cwd=tmp_path).strip()
    run("cmake", "-S", example, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    scripts = [str(ROOT / "test/torchscript.py"), str(example / "save_model.py")]
    both = f"import runpy; [runpy.run_path(path, run_name='__main__') for path in {scripts}]"
    run(python, "-c", both, "model.pt", cwd=tmp_path)
    printed = run(tmp_path / "run_model", "model.pt", cwd=tmp_path)
    # It would print any trip to the CPU as well.
    assert sorted(printed.splitlines()) == sorted(f"{device}: ok" for device in DEVICES)
    assert "libtorch_python" not in run("ldd", tmp_path / "run_model")


def test_another_pytorch_is_refused_with_the_command_that_rebuilds():
    printed = run_python("""
        import torch
        torch.__version__ = "2.99.0+cpu"
        try:
            import tkops
        except ImportError as error:
            print(error)
    """)
    assert "but this is PyTorch 2.99.0" in printed
    assert "pip install --force-reinstall" in printed


def test_missing_vulkan_packages_are_named(tmp_path):
    hidden = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    options = ["-DTKOPS_PYTHON=OFF", f"-DTKOPS_TORCH_DIR={Path(torch.__file__).parent}", *hidden]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *options],
        text=True,
        capture_output=True,
    )
    assert done.returncode != 0
    assert "libshaderc-dev" in done.stderr


def test_the_header_and_the_stub_are_up_to_date():
    spec = importlib.util.spec_from_file_location(
        "generator", ROOT / "tools/generate_interfaces.py"
    )
    generator = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generator)
    for path, text in generator.generate().items():
        assert path.read_text() == text, "run `make interfaces`"
