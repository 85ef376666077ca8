"""What a script needs to be a stage of tools/gpu_check.py: its shard, and a way to report."""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Row = dict[str, Any]

# Names the file that rows are added to.
ROWS_VARIABLE = "TK_RESULT_ROWS"

# The exit status of a script that found no fault, but could not run all of its work.
INCOMPLETE = 77


@dataclasses.dataclass(frozen=True)
class Shard:
    """One of `count` equal parts of some work, numbered from 1."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """From text such as 2/5."""
        number, count = map(int, text.split("/"))
        if not 1 <= number <= count:
            raise ValueError(f"there is no shard {text}")
        return cls(number, count)

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """Neighbours stay together, so that a lost shard spoils few classes of case."""
        return items[
            len(items) * (self.number - 1) // self.count : len(items) * self.number // self.count
        ]


def record(table: str, name: str, figures: Row) -> None:
    """Reports a row at once, so that a later crash does not lose it."""
    if path := os.environ.get(ROWS_VARIABLE):
        with Path(path).open("a") as rows:
            print(json.dumps({"table": table, "name": name} | figures), file=rows)
