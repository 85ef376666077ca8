"""How soon a model answers on Vulkan in its first process, and in the next one.

Both tkops' disk cache and Mesa's start empty. Needs timm and transformers.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time


def first_answer(name: str) -> float:
    """Seconds from a model on the CPU to its first output, read from the device."""
    import torch
    from vulkan_models import MODELS

    import tkops  # noqa: F401

    model, batch = MODELS[name](True)
    start = time.perf_counter()
    with torch.no_grad():
        output = model.eval().to("vulkan")(batch.to("vulkan"))
        getattr(output, "logits", output).cpu()
    return time.perf_counter() - start


def two_processes(name: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        caches = {"TK_CACHE_DIR": f"{folder}/tkops", "MESA_SHADER_CACHE_DIR": f"{folder}/mesa"}
        command = [sys.executable, __file__, "--child", name]
        return [float(subprocess.check_output(command, env=os.environ | caches)) for _ in range(2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="by their names in vulkan_models.py")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.models:
        if options.child:
            print(first_answer(name))
            continue
        rounds = [two_processes(name) for _ in range(options.rounds)]
        first, second = (statistics.median(times) for times in zip(*rounds, strict=True))
        gains = " ".join(f"{cold / warm:.1f}" for cold, warm in rounds)
        print(f"{name}: first {first:.2f} s, second {second:.2f} s; times as soon: {gains}")


if __name__ == "__main__":
    main()
