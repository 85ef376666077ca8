"""Writes the C++ header and the Python stub from the schemas. `make interfaces` runs it."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from tkops import _C, _torch_private

ROOT = Path(__file__).parent.parent
NOTICE = "Written by tools/generate_interfaces.py from the operators' schemas."

# A schema's type in C++ and in Python.
TYPES = {
    "Tensor": ("const at::Tensor&", "Tensor"),
    "Optional[Tensor]": ("const std::optional<at::Tensor>&", "Tensor | None"),
    "number": ("const at::Scalar&", "complex"),
    "Optional[number]": ("const std::optional<at::Scalar>&", "complex | None"),
    "Optional[List[int]]": ("at::OptionalIntArrayRef", "int | Sequence[int] | None"),
    "List[int]": ("at::IntArrayRef", "int | Sequence[int]"),
    "Optional[int]": ("std::optional<int64_t>", "int | None"),
    "float": ("double", "float"),
    "Optional[ScalarType]": ("std::optional<at::ScalarType>", "torch.dtype | None"),
    "Optional[str]": ("std::optional<std::string_view>", "str | None"),
    "Optional[float]": ("std::optional<double>", "float | None"),
    "str": ("std::string_view", "str"),
    "bool": ("bool", "bool"),
    "int": ("int64_t", "int"),
}

HEADER = f"""// {NOTICE}
// Each function calls the tk operator of its name. As in ATen, `name_out` takes its output first.

#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {{
namespace detail {{

inline c10::OperatorHandle find(const char* name, const char* overload) {{
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}}

template <typename... Arguments>
c10::Stack call(const c10::OperatorHandle& op, const Arguments&... arguments) {{
  c10::Stack stack{{c10::IValue(arguments)...}};
  op.callBoxed(stack);
  return stack;
}}

using Pair = std::tuple<at::Tensor, at::Tensor>;

inline at::Tensor single(c10::Stack results) {{ return std::move(results[0]).toTensor(); }}

inline Pair pair(c10::Stack results) {{
  return {{std::move(results[0]).toTensor(), std::move(results[1]).toTensor()}};
}}

}}  // namespace detail
"""

STUB = f"""# {NOTICE}

from collections.abc import Sequence
from typing import overload

import torch
from torch import Tensor
"""


def schemas_of(name: str) -> list[Any]:
    return [torch.parse_schema(line) for line in _torch_private.schemas(name).splitlines()]


def cpp_function(name: str, schema: Any) -> str:
    def parameter(argument: Any) -> str:
        default = (
            "{}" if argument.default_value in (None, []) else json.dumps(argument.default_value)
        )
        declared = f"{TYPES[str(argument.real_type)][0]} {argument.name}"
        return f"{declared} = {default}" if argument.has_default_value() else declared

    ordered = sorted(schema.arguments, key=lambda argument: not argument.is_out)
    pair = len(schema.returns) == 2
    returned = "detail::Pair" if pair else "at::Tensor"
    return f"""
inline {returned} {name}{"_out" * ordered[0].is_out}({", ".join(map(parameter, ordered))}) {{
  static const auto kOp = detail::find("{schema.name}", "{schema.overload_name}");
  return detail::{"pair" if pair else "single"}(
      detail::call(kOp, {", ".join(argument.name for argument in schema.arguments)}));
}}
"""


def python_function(name: str, schema: Any, overloaded: bool) -> str:
    parameters: list[str] = []
    for argument in schema.arguments:
        if argument.kwarg_only and "*" not in parameters:
            parameters.append("*")
        default = f" = {argument.default_value!r}" * argument.has_default_value()
        parameters.append(f"{argument.name}: {TYPES[str(argument.real_type)][1]}{default}")
    returned = "tuple[Tensor, Tensor]" if len(schema.returns) == 2 else "Tensor"
    return "@overload\n" * overloaded + f"def {name}({', '.join(parameters)}) -> {returned}: ...\n"


def formatted(text: str, *command: str) -> str:
    tool = str(Path(sys.executable).with_name(command[0]))
    done: subprocess.CompletedProcess[str] = subprocess.run(
        [tool, *command[1:]], input=text, cwd=ROOT, text=True, capture_output=True, check=True
    )
    return done.stdout


def generate() -> dict[Path, str]:
    header, stub = HEADER, STUB
    for name in [*_C.operator_names(), "align"]:
        schemas = schemas_of(name)
        header += "".join(cpp_function(name, schema) for schema in schemas)
        stub += "".join(python_function(name, schema, len(schemas) > 1) for schema in schemas)
    return {
        ROOT / "include/tkops/ops.h": formatted(
            header + "\n}  // namespace tk\n", "clang-format", "--assume-filename=ops.h"
        ),
        ROOT / "tkops/ops.pyi": formatted(stub, "ruff", "format", "--stdin-filename=ops.pyi"),
    }


if __name__ == "__main__":
    for path, text in generate().items():
        path.write_text(text)
