"""Writes src/graph_def/signatures.inc from TensorFlow's registry of ops.

It has each op that docs/ops.md or the sources in src/graph_def name, the optimizers' updates, and
some that Ebb cannot run but that most graphs have. Run it after adding a rule for a new op.
"""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from tensorflow.core.framework import types_pb2
from tensorflow.python.framework import op_def_registry

ROOT = Path(__file__).resolve().parents[2]
FORMS = ["Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"]
UNSUPPORTED = [
    "Enter",
    "Exit",
    "LoopCond",
    "Merge",
    "MergeV2Checkpoints",
    "NextIteration",
    "RefSwitch",
    "RestoreV2",
    "SaveV2",
    "ShardedFilename",
    "StaticRegexFullMatch",
    "StringFormat",
    "StringJoin",
    "Switch",
    "VarIsInitializedOp",
]


def op_names() -> set[str]:
    names = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/ops.md").read_text(), re.MULTILINE))
    for source in (ROOT / "src/graph_def").glob("*/*.cc"):
        found = re.findall(r'"([A-Z]\w+)"', source.read_text())
        names.update(found)
        if source.name == "updates.cc":
            names.update(form + rule for form in FORMS for rule in found)
    return (names | set(UNSUPPORTED)) - {"For"}  # TensorFlow's For is another op than Ebb's.


def argument(arg: Any) -> str:
    kind = arg.type_attr or arg.type_list_attr or types_pb2.DataType.Name(arg.type)
    count = f"{arg.number_attr}*" if arg.number_attr else ""
    return f"{arg.name}:{'&' if arg.is_ref else ''}{count}{kind}"


def without_point(value: float) -> str:
    """A locale could misread a decimal point."""
    sign, digits, exponent = Decimal(f"{value:.7g}").as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def attribute(attr: Any) -> str:
    value = attr.default_value
    defaults = {
        "i": lambda: str(value.i),
        "f": lambda: without_point(value.f),
        "b": lambda: str(value.b).lower(),
        "s": value.s.decode,
        "type": lambda: types_pb2.DataType.Name(value.type),
        "shape": lambda: "",
        "list": lambda: ",".join(map(str, value.list.i)),
    }
    default = defaults.get(value.WhichOneof("value"))
    allowed = ",".join(map(str, attr.allowed_values.list.type)) if attr.type == "type" else ""
    kind = f"type{{{allowed}}}" if allowed else attr.type
    return f"{attr.name}:{kind}" + (f"={default()}" if default else "")


def main() -> None:
    lines = ["// Made by tests/graph_def/make_signatures.py from TensorFlow 2.19's op definitions."]
    for op in filter(None, map(op_def_registry.get, sorted(op_names()))):
        inputs, outputs = (" ".join(map(argument, args)) for args in (op.input_arg, op.output_arg))
        lines.append(f'"{op.name} | {inputs} | {outputs} | {" ".join(map(attribute, op.attr))}",')
    (ROOT / "src/graph_def/signatures.inc").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
