"""Lists the operators of PyTorch's OpInfo database that make a trip from Vulkan to the CPU.

usage: list_trips.py [NAME...]

Each gets the samples that the tests give it, in float32 if it takes that, forward and then
backward. An operator counts once, and stays on the device only if all of its variants do.
"""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

from torch.testing._internal.common_methods_invocations import op_db

import tkops

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import opinfo  # type: ignore[import-not-found]


def trips_of(way: Any, info: Any, samples: list[Any]) -> set[str]:
    """The aten operators that the CPU computes, and the errors that only Vulkan raises."""
    tkops.vulkan.reset_fallback_counts()
    errors = set()
    for sample in samples:
        outcome = opinfo.attempt(way, info, sample, "vulkan")
        if isinstance(outcome, Exception):
            errors.add(f"({type(outcome).__name__})")
    return errors | {name.removeprefix("aten::") for name in tkops.vulkan.fallback_counts()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="OpInfo's names; by default all")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    tried, leave_forward, leave = set(), set(), set()
    for info in op_db:
        if options.names and info.name not in options.names:
            continue
        if info.name.startswith(opinfo.CUDA_ONLY):
            continue
        samples = opinfo.spread(opinfo.samples_of(info, opinfo.dtypes_of(info)[0]))
        forward = trips_of(opinfo.forward, info, samples)
        backward = trips_of(opinfo.backward, info, samples) - forward
        tried.add(info.name)
        if forward:
            leave_forward.add(info.name)
        if forward or backward:
            leave.add(info.name)
            names = [*sorted(forward), *(["backward:", *sorted(backward)] if backward else [])]
            print(f"{info.full_name}:", *names, flush=True)
    print(
        f"Of {len(tried)} operators, {len(tried - leave_forward)} make no trip forward,"
        f" and {len(tried - leave)} none at all"
    )


if __name__ == "__main__":
    main()
