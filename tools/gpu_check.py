"""Runs what needs a GPU: the suite, the sanitizer and the benchmarks. Needs no network.

Each stage takes under three minutes, and writes a result and a log of its own.
"""

import argparse
import collections
import concurrent.futures
import datetime
import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMPORT_PATH = [str(ROOT), str(ROOT / "benchmarks")]
sys.path[:0] = IMPORT_PATH

import timing  # noqa: E402
import torch  # noqa: E402
from gpu_stages import Stage, all_stages  # noqa: E402
from results import INCOMPLETE, ROWS_VARIABLE, Row  # noqa: E402

import tkops  # noqa: E402

# With the grace below, and this script's own start, under three minutes.
TIME_LIMIT = 165
GRACE = 5
STATUSES = {0: "passed", INCOMPLETE: "incomplete", 124: "timed out"}


def first_line_of(*command: str) -> str | None:
    if shutil.which(command[0]) is None:
        return None
    done = subprocess.run(command, cwd=ROOT, text=True, capture_output=True)
    return done.stdout.partition("\n")[0] if done.returncode == 0 else None


def describe(device: str) -> Row:
    name = timing.device_name(device)
    if device == "cuda":
        driver = first_line_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
    elif device == "vulkan":
        driver = tkops.vulkan.get_device_properties().driver
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        name, driver = f"{model[1] if model else platform.machine()} {name}", None
    return {"name": name, "driver": driver, "gpu": timing.is_gpu(device)}


def describe_setup(commit: str | None) -> Row:
    # On a ROCm build, "cuda" runs PyTorch's kernels and not ours.
    devices = [device for device in timing.devices() if device != "cuda" or not torch.version.hip]
    return {
        "commit": commit or first_line_of("git", "describe", "--always", "--dirty") or "unknown",
        "tkops": tkops.__version__,
        "torch": torch.__version__,
        "python": platform.python_version(),
        "devices": {device: describe(device) for device in devices},
    }


def lacking(stage: Stage, usable: Sequence[str]) -> list[str]:
    missing = [name for name in stage.modules if importlib.util.find_spec(name) is None]
    missing += [name for name in stage.programs if shutil.which(name) is None]
    if not usable or (stage.device is not None and stage.device not in usable):
        missing.append(f"a GPU for {stage.device or 'any device'}")
    return missing


def execute(stage: Stage, log: Path, seconds: float) -> Row:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        log.open("w") as output,
    ):
        rows = Path(scratch) / "rows"
        rows.touch()
        environment = os.environ | {
            "SCRATCH": scratch,
            ROWS_VARIABLE: str(rows),
            "PYTHONPATH": os.pathsep.join(filter(None, [*IMPORT_PATH, os.getenv("PYTHONPATH")])),
            "PYTHONUNBUFFERED": "1",
        }
        if stage.timed:
            environment["TK_CHECK_CACHES"] = "0"
        else:
            environment["OMP_NUM_THREADS"] = "2"  # several such stages run at once
        # Unlike subprocess's own limit, timeout ends the command's children too.
        limited = ["timeout", f"--kill-after={GRACE}", str(seconds), "bash", "-ec", stage.command]
        start = time.monotonic()
        status = subprocess.call(
            limited,
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        whole_lines = rows.read_text().split("\n")[:-1]
    return {
        "status": STATUSES.get(status, "failed"),
        "reason": f"exit status {status}; see {log.name}" if status else "",
        "seconds": round(time.monotonic() - start, 1),
        "rows": [json.loads(line) for line in whole_lines],
    }


def run(stage: Stage, setup: Row, usable: Sequence[str], out: Path, seconds: float) -> str:
    """Writes the stage's result, and returns its status."""
    path, log = out / f"{stage.name}.json", out / f"{stage.name}.log"
    for earlier in (path, log):
        earlier.unlink(missing_ok=True)
    result: Row = {key: getattr(stage, key) for key in ("script", "device", "number", "count")}
    result |= {"started": datetime.datetime.now(datetime.timezone.utc).isoformat(), "setup": setup}
    if missing := lacking(stage, usable):
        result |= {"status": "could not run", "reason": f"needs {', '.join(missing)}", "rows": []}
    else:
        result |= execute(stage, log, seconds)
    path.write_text(json.dumps(result, indent=1) + "\n")
    print(f"{stage.name:22} {result['status']:14} {result['reason']}\n", end="", flush=True)
    return str(result["status"])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", help="names, or their beginnings, such as suite or kernels-cuda")
    add("--list", action="store_true", help="print the stages, and run none")
    add(
        "--devices",
        type=lambda text: text.split(","),
        help="of cuda,vulkan,cpu; by default the first two, which then have to be GPUs",
    )
    add("--out", type=Path, default=ROOT / "build/gpu-check", help="where the results go")
    add("--jobs", type=int, default=max(1, min(8, len(os.sched_getaffinity(0)) // 2)))
    add("--seconds", type=float, default=TIME_LIMIT, help="the time limit of a stage")
    add("--commit", help="for a checkout that git cannot describe")
    options = parser.parse_intermixed_args(arguments)

    def matches(stage: Stage, wanted: str) -> bool:
        return f"{stage.name}-".startswith(f"{wanted}-")

    stages = all_stages(options.devices or ["cuda", "vulkan"])
    for wanted in options.stages:
        if not any(matches(stage, wanted) for stage in stages):
            parser.error(f"no stage is named {wanted}; see --list")
    if options.stages:
        stages = [s for s in stages if any(matches(s, wanted) for wanted in options.stages)]
    if options.list:
        print(*(stage.name for stage in stages), sep="\n")
        return 0

    setup = describe_setup(options.commit)
    usable = [
        name
        for name, device in setup["devices"].items()
        if (name in options.devices if options.devices else device["gpu"])
    ]
    options.out.mkdir(parents=True, exist_ok=True)
    statuses: collections.Counter[str] = collections.Counter()
    for timed in (False, True):
        with concurrent.futures.ThreadPoolExecutor(1 if timed else options.jobs) as pool:
            statuses.update(
                pool.map(
                    lambda stage: run(stage, setup, usable, options.out, options.seconds),
                    [stage for stage in stages if stage.timed == timed],
                )
            )
    print(", ".join(f"{n} {status}" for status, n in statuses.items()), "in", options.out)
    return 0 if set(statuses) == {"passed"} else 1


if __name__ == "__main__":
    sys.exit(main())
