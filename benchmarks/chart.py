"""Draws kernels.py's results: time over the floor, by class."""

import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

# Device, peer, label, colour.
SERIES = [
    ("cuda", "eager", "PyTorch eager", "#9aa0a6"),
    ("cuda", "compile", "torch.compile", "#e8a33d"),
    ("cuda", "tk", "tkops on CUDA", "#1f6fd0"),
    ("vulkan", "tk", "tkops on Vulkan", "#7db7f0"),
    ("cpu", "eager", "PyTorch eager on the CPU", "#9aa0a6"),
    ("cpu", "tk", "tkops on the CPU", "#1f6fd0"),
]


def draw(results: dict[str, Any], path: Path) -> None:
    devices = {
        name: device
        for name, device in results["devices"].items()
        if name != "cpu" or "cuda" not in results["devices"]
    }
    series = [s for s in SERIES if s[0] in devices and s[1] in devices[s[0]]["cases"][0]]
    found = [[row["class"] for row in device["cases"]] for device in devices.values()]
    classes = [kind for kind in dict.fromkeys(found[0]) if all(kind in own for own in found)]
    names = " and ".join(dict.fromkeys(device["name"] for device in devices.values()))

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    width = 0.86 / len(series)
    for position, (device, peer, label, colour) in enumerate(series):
        rows = devices[device]["cases"]
        heights = [
            statistics.geometric_mean(
                row[peer] / row["floor"] for row in rows if row["class"] == kind
            )
            for kind in classes
        ]
        places = [
            index + (position - (len(series) - 1) / 2) * width for index in range(len(classes))
        ]
        axes.bar_label(
            axes.bar(places, heights, width, label=label, color=colour), fmt="%.2f", fontsize=6.5
        )
    axes.axhline(1, color="black", linewidth=0.7, linestyle=":")
    axes.set_xticks(range(len(classes)), classes)
    axes.set_ylabel("time / memory floor (lower is better)")
    axes.set_title(f"{names}, PyTorch {results['torch']}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, metadata={"Date": None})
