"""Makes the figures and the chart of docs/performance.md from the results in benchmarks/recorded.

A block such as `<!-- kernels cuda -->` is rewritten if there are results of that script on that
device. If there are none it keeps the figures that it has, which name their own origin.
"""

import argparse
import collections
import json
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cases import read_cases
from results import Row

from kernels import by_class, ratio

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"<!-- (\w+)(?: (\w+))? -->\n(.*?)<!-- end -->", re.S)
NOT_MEASURED = "not measured"
DEVICE_NAMES = {"cuda": "CUDA", "vulkan": "Vulkan", "cpu": "CPU", None: "All devices"}

# A case is far from its floor beyond both of these.
FAR_RATIO = 1.1
FAR_MICROSECONDS = 2


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}" if value >= 20 else f"{value:.2f}"
    return NOT_MEASURED if value is None else str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"| {' | '.join(map(cell, row))} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def plain_tables(rows: list[Row]) -> list[str]:
    tables = []
    for title in dict.fromkeys(row["table"] for row in rows):
        own = [row for row in rows if row["table"] == title]
        columns = [key for key in own[0] if key not in ("table", "name")]
        tables.append(table([title, *columns], ([r["name"], *map(r.get, columns)] for r in own)))
    return tables


def peers_in(rows: list[Row]) -> list[str]:
    return [peer for peer in ("eager", "compile") if all(peer in row for row in rows)]


def whole_classes(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each class. A class that lacks any of its cases gets none."""
    measured = {row["name"]: row for row in rows}
    classes = by_class([{"class": case.kind, "name": case.name} for case in read_cases()])
    found = {label: [measured.get(case["name"]) for case in own] for label, own in classes.items()}
    return {label: list(filter(None, own)) if all(own) else [] for label, own in found.items()}


def kernel_tables(rows: list[Row]) -> list[str]:
    peers = peers_in(rows)
    pairs = [("tk", "floor"), *((peer, "tk") for peer in peers)]
    means = table(
        ["Class", "Cases", "Over the floor", *(f"Times as fast as {peer}" for peer in peers)],
        (
            [label, len(own), *(ratio(own, *pair) if own else None for pair in pairs)]
            for label, own in whole_classes(rows).items()
        ),
    )
    far = [r for r in rows if r["tk"] > max(r["floor"] * FAR_RATIO, r["floor"] + FAR_MICROSECONDS)]
    return [means, *furthest(far, "floor", ["floor", "tk", *peers])]


def furthest(rows: list[Row], base: str, columns: Sequence[str]) -> list[str]:
    worst = sorted(rows, key=lambda row: row[base] / row["tk"])[:10]
    lines = [[f"`{row['name']}`", *(row[column] for column in columns)] for row in worst]
    return [table([f"Worst against {base}, in µs", *columns], lines)] if worst else []


def summary(rows: list[Row]) -> list[str]:
    """For rows too many to list."""
    bases = [base for base in ("torch", "eager", "floor + 2 µs") if base in rows[0]]
    means = [ratio(rows, "tk", base) for base in bases]
    return [
        table([f"Geometric mean of {len(rows)} cases", *bases], [["tk's time over", *means]]),
        *furthest(rows, bases[0], ["tk", *bases]),
    ]


def totals(rows: list[Row]) -> list[str]:
    counts: collections.Counter[str] = collections.Counter()
    for row in rows:
        if row["table"] == "totals":
            counts.update({key: value for key, value in row.items() if isinstance(value, int)})
    return [table(["Tests", "Count"], counts.items())]


RENDERERS: dict[str, Callable[[list[Row]], list[str]]] = {
    "kernels": kernel_tables,
    "sweep": summary,
    "overloads": summary,
    "suite": totals,
}


def read_results(directory: Path) -> list[Row]:
    return [json.loads(path.read_text()) for path in directory.glob("*.json")]


def latest_run(results: list[Row], script: str, device: str | None) -> list[Row]:
    """Figures from different commits or machines are never mixed."""
    own = [result for result in results if (result["script"], result["device"]) == (script, device)]
    newest = max(own, key=lambda result: result["started"], default={})
    same = [r for r in own if (r["setup"], r["count"]) == (newest["setup"], newest["count"])]
    return sorted(same, key=lambda result: result["number"])


def rows_of(run: list[Row]) -> list[Row]:
    return [row for result in run for row in result["rows"]]


def origin(run: list[Row]) -> str:
    setup, device = run[0]["setup"], run[0]["device"]
    hardware = " and ".join(
        found["name"] + (f" (driver {found['driver']})" if found["driver"] else "")
        for name, found in setup["devices"].items()
        if name == device or (device is None and found["gpu"])
    )
    statuses = collections.Counter(result["status"] for result in run)
    statuses[NOT_MEASURED] = run[0]["count"] - len(run)
    stages = ", ".join(f"{count} {status}" for status, count in statuses.items() if count)
    return f"{hardware}, PyTorch {setup['torch']}, commit {setup['commit']}. Stages: {stages}."


def rewrite(page: str, results: list[Row]) -> str:
    def block(match: re.Match[str]) -> str:
        script, device, kept = match.groups()
        label = f"**{DEVICE_NAMES[device]}:**"
        if run := latest_run(results, script, device):
            rows = rows_of(run)
            tables = RENDERERS.get(script, plain_tables)(rows) if rows else []
            kept = "\n\n".join([f"{label} {origin(run)}", *tables])
        marker = match[0].partition("\n")[0]
        return f"{marker}\n{kept.strip() or f'{label} {NOT_MEASURED}.'}\n\n<!-- end -->"

    return BLOCK.sub(block, page)


def draw_chart(results: list[Row], path: Path) -> None:
    """Of CUDA, and of Vulkan beside it, in the classes that each has in full."""
    devices = {}
    for device in ("cuda", "vulkan"):
        if run := latest_run(results, "kernels", device):
            whole = whole_classes(rows_of(run))
            if cases := [row for row in rows_of(run) if whole.get(row["class"])]:
                devices[device] = run[0]["setup"]["devices"][device] | {"cases": cases}
    if "cuda" in devices:
        from chart import draw  # only this needs matplotlib

        torch = latest_run(results, "kernels", "cuda")[0]["setup"]["torch"]
        draw({"torch": torch, "devices": devices}, path)


def is_worth_keeping(result: Row) -> bool:
    """A time counts if its stage passed, and a check however it ended. Neither does on lavapipe."""
    devices, device = result["setup"]["devices"], result["device"]
    if result["status"] == "could not run":
        return False
    if device is None:
        return any(found["gpu"] for found in devices.values())
    is_check = result["script"] in ("memcheck", "racecheck")
    is_real: bool = device == "cpu" or devices[device]["gpu"]
    return is_real and (is_check or result["status"] == "passed")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("new", nargs="?", type=Path, help="results of gpu_check.py to record first")
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout to change")
    options = parser.parse_args(arguments)
    recorded = options.root / "benchmarks/recorded"
    if options.new and not options.new.is_dir():
        parser.error(f"{options.new} is not a directory")
    for path in sorted(options.new.glob("*.json")) if options.new else []:
        if is_worth_keeping(json.loads(path.read_text())):
            recorded.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, recorded / path.name)
        else:
            print(f"left out {path.name}: it did not pass, or did not run on real hardware")
    results = read_results(recorded)
    page = options.root / "docs/performance.md"
    page.write_text(rewrite(page.read_text(), results))
    draw_chart(results, page.with_name("kernels.svg"))


if __name__ == "__main__":
    main()
