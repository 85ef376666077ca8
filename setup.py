"""Has CMake build the native code, against the PyTorch of the environment being installed into."""

import importlib.util
import os
import shlex
import site
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()
TORCH = "torch>=2.11"


def find_torch() -> Path | None:
    # pip hides the environment's packages from a build, but its PyTorch is the one that must match.
    spec = importlib.util.find_spec("torch")
    importable = (spec and spec.submodule_search_locations) or []
    installed = [Path(packages) / "torch" for packages in site.getsitepackages()]
    return next(
        (path for path in (*map(Path, importable), *installed) if (path / "lib").is_dir()), None
    )


class BuildWithCMake(build_ext):
    def run(self) -> None:
        package = (ROOT if self.inplace else Path(self.build_lib).resolve()) / "tkops"
        with tempfile.TemporaryDirectory() as scratch:
            build = os.environ.get("TK_BUILD_DIR", scratch)
            options = [
                f"-DPython_EXECUTABLE={sys.executable}",
                f"-DTKOPS_TORCH_DIR={find_torch()}",
                f"-DCMAKE_INSTALL_PREFIX={package}",
                *shlex.split(os.environ.get("CMAKE_ARGS", "")),
            ]
            jobs = os.environ.get("MAX_JOBS", str(len(os.sched_getaffinity(0))))
            subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options], check=True)
            subprocess.run(
                ["cmake", "--build", build, "-j", jobs, "--target", "install"], check=True
            )


setup(
    ext_modules=[Extension("tkops._C", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    setup_requires=[] if find_torch() else [TORCH],
    install_requires=[TORCH],
)
