"""Refuses to load a build under a PyTorch that it was not compiled for."""

import re
import sys
from pathlib import Path

import torch

PACKAGE = Path(__file__).parent
REBUILD = f"{sys.executable} -m pip install --force-reinstall --no-deps --no-cache-dir ."

_version_file = PACKAGE / "lib" / "torch_version"
if not _version_file.exists():
    raise ImportError(
        f"{PACKAGE} holds tkops' sources, but no build. Import tkops from another directory if it "
        f"is installed, or build it here with `make`."
    )

_built_for = _version_file.read_text()
if _built_for.split(".") != re.findall(r"\d+", torch.__version__)[:3]:
    raise ImportError(
        f"tkops was built for PyTorch {_built_for}, but this is PyTorch {torch.__version__}. "
        f"To rebuild it, run this in tkops' source directory:\n    {REBUILD}"
    )
