"""Times aten's operators on the "vulkan" device of tkops or of torchvulkan.

The two need different versions of PyTorch, so run it once in each one's environment.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable

import torch

CASES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "x + y": lambda x, y: x + y,
    "x * row": lambda x, y: x * y[0],
    "x + y.t()": lambda x, y: x + y.t(),
    "x * 2.0": lambda x, y: x * 2.0,
    "maximum(x, y)": torch.maximum,
    "x ** 2.2": lambda x, y: x**2.2,
    "x.mean(0)": lambda x, y: x.mean(0),
    "x.mean(1)": lambda x, y: x.mean(1),
}


def microseconds(
    case: Callable[..., torch.Tensor], inputs: list[torch.Tensor], calls: int
) -> float:
    def timed() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = case(*inputs)
        result[:1].cpu()  # the one way to wait that both have
        return (time.perf_counter() - start) / calls * 1e6

    return statistics.median([timed() for _ in range(6)][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=["tkops", "torchvulkan"])
    importlib.import_module(parser.parse_args().package)
    for side, calls in ((16, 300), (2001, 4)):
        on_cpu = [torch.rand(side, side), torch.rand(side, side)]
        inputs = [tensor.to("vulkan") for tensor in on_cpu]
        times = []
        for name, case in CASES.items():
            torch.testing.assert_close(case(*inputs).cpu(), case(*on_cpu))
            times.append(microseconds(case, inputs, calls))
            print(f"{side:5} x {side:<5} {name:16} {times[-1]:10.1f} µs", flush=True)
        print(f"{'geometric mean':30} {statistics.geometric_mean(times):10.1f} µs\n")


if __name__ == "__main__":
    main()
