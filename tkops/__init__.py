"""Fast elementwise operators and reductions for PyTorch, on CUDA and Vulkan.

Importing the package registers ``torch.ops.tk.*`` and the ``"vulkan"`` device. It starts no driver.
"""

from tkops import _build  # isort: skip  # checks the PyTorch version before any native code loads
from tkops import _decompositions, _torch_private, ops, vulkan
from tkops._accelerate import Acceleration, accelerate
from tkops._explain import Explanation
from tkops._fuse import Fused, fuse

__all__ = [
    "Acceleration",
    "Explanation",
    "Fused",
    "accelerate",
    "cmake_prefix_path",
    "fuse",
    "ops",
    "vulkan",
]

__version__ = "0.1.0"

cmake_prefix_path: str = str(_build.PACKAGE / "lib" / "cmake")
"""Where ``find_package(tkops)`` finds the C++ library."""

_torch_private.add_vulkan_device(vulkan)
_torch_private.watch_loans()
_decompositions.install()
