"""Times random shapes, layouts and dtypes, from 1 element to 1 GB, and prints the worst."""

import argparse
import json
import math
import random
from pathlib import Path

import timing
from cases import DTYPES, Case
from results import Shard, record

import kernels

FLOATS = ["f16", "bf16", "f32", "f32", "f64"]
OTHERS = ["u8", "i8", "i32", "i64"]
FAVOURITE_SIZES = [2, 3, 7, 13, 16, 49, 64, 128, 197, 768, 1001, 4096]


def draw_shape(chance: random.Random, count: float) -> list[int]:
    shape: list[int] = []
    for left in range(chance.randint(1, 4), 1, -1):
        free = round(count ** chance.uniform(0, min(1, 2 / left)))
        size = min(chance.choice([free, chance.choice(FAVOURITE_SIZES)]), math.ceil(count))
        shape.insert(0, size)
        count = max(count / size, 1)
    return [max(1, round(count)), *shape]


def draw_tensor(chance: random.Random, dtype: str, shape: list[int]) -> str:
    order = tuple(chance.sample(range(len(shape)), len(shape)))
    layouts = [
        f",order={order}",
        f",skip={chance.randint(1, 7)}",
        f",wide={shape[-1] + chance.randint(1, 24)}",
    ]
    return f"T({dtype},{shape}{chance.choice(['', '', '', *layouts])})"


def draw_case(chance: random.Random, least_bytes: float, most_bytes: float) -> Case:
    operator = chance.choice(
        ["add", "mul", "maximum", "lt", "clamp", "pow", "mean", "mean", "mean"]
    )
    dtype = chance.choice(FLOATS if operator in ("pow", "mean") else FLOATS * 2 + OTHERS)
    size = math.exp(chance.uniform(math.log(least_bytes), math.log(most_bytes)))
    shape = draw_shape(chance, size / DTYPES[dtype].itemsize)
    first = draw_tensor(chance, dtype, shape)
    if operator == "mean":
        rest = str(sorted(chance.sample(range(len(shape)), chance.randint(1, len(shape)))))
    elif operator in ("clamp", "pow"):
        rest = "1, 2" if operator == "clamp" else chance.choice(["2", "3", "0.5", "-1", "1.7"])
    else:
        other = [size if chance.random() < 0.65 else 1 for size in shape]
        rest = draw_tensor(chance, chance.choice([dtype] * 4 + ["f32"]), other)
    expression = f"{operator}({first}, {rest})"
    return Case("sweep", expression, expression)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default=timing.devices()[0])
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--bytes", type=float, nargs=2, default=(1, 1e9), metavar=("LEAST", "MOST"))
    parser.add_argument("--json", type=Path)
    parser.add_argument("--shard", type=Shard.parse, default=Shard(), help="such as 2/5")
    options = parser.parse_args()

    chance = random.Random(options.seed)
    bandwidth = timing.copy_bandwidth(options.device)
    cases = [draw_case(chance, *options.bytes) for _ in range(options.cases)]
    rows = []
    for case in options.shard.of(cases):
        row = kernels.measure(case, options.device, bandwidth)
        row["floor + 2 µs"] = row["floor"] + 2
        rows.append(row)
        record("cases", case.name, row)
    if options.json:
        options.json.write_text(json.dumps(rows))

    print(f"{timing.device_name(options.device)}, seed {options.seed}, {len(rows)} cases")
    for base in (key for key in ("eager", "floor + 2 µs") if key in rows[0]):
        timing.print_worst(rows, base, limit=1.03 if base == "eager" else 1.1)


if __name__ == "__main__":
    main()
