"""Times each case of cases.txt on each device, beside PyTorch and the memory floor."""

import argparse
import importlib.util
import json
import re
import statistics
from pathlib import Path

import timing
import torch
from cases import Case, Function, read_cases
from results import Row, Shard, record


def peers(case: Case, device: str, with_compile: bool) -> dict[str, Function]:
    """PyTorch has no Vulkan side to compare with, and torch.compile needs minutes on a CPU."""
    found = {"tk": case.ours()}
    if device != "vulkan":
        found["eager"] = case.function(torch)
    if device == "cuda" and with_compile:
        torch.compiler.reset()
        found["compile"] = torch.compile(case.function(torch), dynamic=False, fullgraph=True)
    return found


def measure(case: Case, device: str, bandwidth: float, with_compile: bool = False) -> Row:
    sets, moved = timing.input_sets(case, device)
    functions = peers(case, device, with_compile)
    if "eager" in functions:
        loose: Row = {"rtol": 3e-2, "atol": 1e-2} if case.kind in ("chain", "indexing") else {}
        with torch.random.fork_rng():  # so that both draw the same numbers
            ours = functions["tk"](*sets[0])
        torch.testing.assert_close(ours, functions["eager"](*sets[0]), equal_nan=True, **loose)
    times = {
        peer: timing.device_time(function, sets, device) for peer, function in functions.items()
    }
    if device == "cuda":
        torch.cuda.empty_cache()  # each graph had a pool of its own
    return {"class": case.kind, "name": case.name, "floor": moved / bandwidth, **times}


def columns(row: Row) -> list[str]:
    return [key for key in ("floor", "tk", "eager", "compile") if key in row]


def ratio(rows: list[Row], over: str, under: str) -> float:
    return float(statistics.geometric_mean(row[over] / row[under] for row in rows))


def by_class(rows: list[Row]) -> dict[str, list[Row]]:
    groups = {row["class"]: [r for r in rows if r["class"] == row["class"]] for row in rows}
    spanned = ("pow", "broadcast", "strided", "mixed", "mean", "paddle")
    groups["pow to paddle"] = [row for row in rows if row["class"] in spanned]
    return groups


def summarise(rows: list[Row]) -> None:
    names = columns(rows[0])[1:]
    print(
        f"\n{'geometric mean':16}",
        *(f"{name + '/floor':>14}" for name in names),
        *(f"{name + '/tk':>11}" for name in names[1:]),
    )
    for label, group in by_class(rows).items():
        if group:
            print(
                f"{label:16}",
                *(f"{ratio(group, name, 'floor'):14.2f}" for name in names),
                *(f"{ratio(group, name, 'tk'):11.2f}" for name in names[1:]),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=timing.devices())
    parser.add_argument("--only", default="", help="a pattern that 'class name' must match")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument(
        "--out", type=Path, default=Path("build/bench"), help="where the JSON and the chart go"
    )
    parser.add_argument("--shard", type=Shard.parse, default=Shard(), help="such as 2/5")
    options = parser.parse_args()
    cases = [case for case in read_cases() if re.search(options.only, f"{case.kind} {case.name}")]

    results: Row = {"torch": torch.__version__, "devices": {}}
    for device in options.devices:
        bandwidth = timing.copy_bandwidth(device)
        print(f"\n{device}: {timing.device_name(device)}, copy {bandwidth / 1e3:.0f} GB/s; in µs")
        rows = []
        for case in options.shard.of(cases):
            row = measure(case, device, bandwidth, not options.no_compile)
            rows.append(row)
            record("cases", case.name, row)
            print(
                f"{case.kind:10} {case.name:20}",
                *(f"{key} {row[key]:8.1f} " for key in columns(row)),
                flush=True,
            )
        summarise(rows)
        results["devices"][device] = {
            "name": timing.device_name(device),
            "gigabytes_per_second": bandwidth / 1e3,
            "cases": rows,
        }

    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "kernels.json").write_text(json.dumps(results, indent=1))
    if importlib.util.find_spec("matplotlib"):
        from chart import draw

        draw(results, options.out / "kernels.svg")
    print(f"\nwrote the results to {options.out}")


if __name__ == "__main__":
    main()
