"""Routes aten's own CUDA operators to our kernels."""

from tkops import _C


class Acceleration:
    """What :func:`accelerate` returns. It stays in force until disabled, even if dropped."""

    def __init__(self) -> None:
        _in_force[self] = _C.Acceleration()

    def disable(self) -> None:
        """Undo this call of :func:`accelerate`. Other calls stay in force."""
        _in_force.pop(self, None)

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *exception: object) -> None:
        self.disable()


_in_force: dict[Acceleration, _C.Acceleration] = {}


def accelerate() -> Acceleration:
    """Run ``x * y`` and the other operators in tkops' table on tkops' CUDA kernels.

    It applies to every thread, and so to backward passes. Use it as a ``with`` block, or call
    ``.disable()`` on the result. A call that tkops does not handle runs PyTorch's kernel, as
    does every call on a ROCm build of PyTorch.
    """
    return Acceleration()
