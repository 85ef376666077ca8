"""Runs a shard of the pytest suite, as a stage of gpu_check.py. Needs no plugin of pytest's."""

import argparse
import collections
import re
import sys
import zlib

import pytest
from results import INCOMPLETE, Shard, record


class ShardPlugin:
    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.outcomes: collections.Counter[str] = collections.Counter()

    def owns(self, name: str) -> bool:
        """By name and not by place, so that a test stays in its shard on every machine."""
        return zlib.crc32(name.encode()) % self.shard.count == self.shard.number - 1

    def note(self, name: str, outcome: str, reason: str = "") -> None:
        self.outcomes[outcome] += 1
        if outcome != "passed":
            record("tests", name, {"outcome": outcome, "reason": reason})

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "xdist_group: tests that share a costly fixture")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        # Every shard collects every file, but only one answers for it.
        if report.failed and self.owns(report.nodeid):
            self.note_failure(report)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def unit(item: pytest.Item) -> str:
            group = item.get_closest_marker("xdist_group")
            return repr(group) if group else item.nodeid

        items[:] = [item for item in items if self.owns(unit(item))]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.note_failure(report)
        elif hasattr(report, "wasxfail"):
            self.outcomes["expected to fail"] += 1
        elif report.skipped:
            self.note(report.nodeid, "skipped", str(report.longrepr))
        elif report.when == "call":
            self.note(report.nodeid, "passed")

    def note_failure(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if missing := re.search(r"^E +ModuleNotFoundError: (.*)", report.longreprtext, re.M):
            self.note(report.nodeid, "could not run", missing[1])
        else:
            self.note(report.nodeid, "failed", report.longreprtext[-500:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shard", type=Shard.parse, default=Shard())
    options, rest = parser.parse_known_args()
    plugin = ShardPlugin(options.shard)
    arguments = [
        "-v",
        "-o",
        "addopts=",
        "-p",
        "no:cacheprovider",
        "--continue-on-collection-errors",
    ]
    status = pytest.main([*arguments, *rest], plugins=[plugin])
    record("totals", "tests", dict(plugin.outcomes))
    finished = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    if not finished or plugin.outcomes["failed"]:
        return 1
    return INCOMPLETE if plugin.outcomes["could not run"] or not plugin.outcomes["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
