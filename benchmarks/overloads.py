"""The host's time for a small call of every overload, beside torch's function of the same name."""

import argparse
from typing import Any

import timing
import torch
from results import record

from tkops import _C, _torch_private

# By an argument's name, or else by its type.
VALUES = {
    "mask": "mask",
    "condition": "mask",
    "out": "out",
    "dim": "[1]",
    "normalized_shape": "[64]",
    "num_groups": "2",
    "int": "1",
    "bool": "True",
    "float": "0.1",
    "rounding_mode": "'floor'",
    "decimals": "1",
    "Tensor": "y",
    "Optional[Tensor]": "y",
    "number": "3",
    "Optional[number]": "3",
}


def spell(name: str, schema: Any) -> tuple[str, str]:
    """The call as tk's and as torch's, which has only methods for the in-place forms."""
    given = []
    for argument in schema.arguments:
        if argument.has_default_value() and argument.name not in ("min", "max"):
            continue
        kind = "out" if argument.is_out else str(argument.type)
        value = VALUES[kind] if kind == "int" else VALUES.get(argument.name) or VALUES[kind]
        if value == "y" and name == "batch_norm" and argument.name != "input":
            value = "row"
        if value == "y" and argument.name in ("self", "value"):
            value = "x" if argument.name == "self" else "zero_dim"
        given.append(f"{argument.name}={value}" if argument.kwarg_only else value)
    call = f"{name}({', '.join(given)})"
    return call, f"x.{name}({', '.join(given[1:])})" if name.endswith("_") else f"torch.{call}"


def tensors(name: str, device: str) -> dict[str, Any]:
    dtype = torch.int32 if name.startswith("bitwise") else torch.float32
    x, y = (torch.ones(16, 64, dtype=dtype, device=device) for _ in range(2))
    out = x.new_empty(
        0, dtype=torch.bool if name.startswith(("is", "signbit", "all", "any")) else dtype
    )
    out = out.long() if name.startswith("arg") else out
    return {"x": x, "y": y, "out": out, "mask": x > 0, "zero_dim": y[0, 0], "row": y[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default=timing.eager_device())
    device = parser.parse_args().device
    rows = []
    for name in _C.operator_names():
        for schema in map(torch.parse_schema, _torch_private.schemas(name).splitlines()):
            ours, theirs = spell(name, schema)
            names = tensors(name, device) | {"torch": torch, "tk": torch.ops.tk}
            try:
                eval(theirs, names)
            except (AttributeError, TypeError):
                continue  # torch has no such form
            tk, eager = timing.host_times([f"tk.{ours}", theirs], names, device)
            rows.append({"name": ours, "tk": tk, "torch": eager})
            record("overloads", ours, rows[-1])
    print(f"\n{timing.device_name(device)}, {len(rows)} overloads")
    timing.print_worst(rows, "torch", limit=0.7 if device == "cuda" else 1.2)


if __name__ == "__main__":
    main()
