"""Lists the operators of PyTorch's OpInfo database that make a trip from Vulkan to the CPU.

usage: list_trips.py [NAME...]

Each gets the float32 samples that the tests give it, forward and then backward.
"""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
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

    total = forward_stays = both_stay = 0
    for info in op_db:
        if options.names and info.name not in options.names:
            continue
        if torch.float32 not in info.supported_dtypes("cpu"):
            continue
        samples = opinfo.spread(opinfo.samples_of(info, torch.float32))
        forward = trips_of(opinfo.forward, info, samples)
        backward = trips_of(opinfo.backward, info, samples) - forward
        total += 1
        forward_stays += not forward
        both_stay += not forward and not backward
        if forward or backward:
            names = [*sorted(forward), *(["backward:", *sorted(backward)] if backward else [])]
            print(f"{info.full_name}:", *names, flush=True)
    print(
        f"Of {total} operators, {forward_stays} make no trip forward, and {both_stay} none at all"
    )


if __name__ == "__main__":
    main()
