"""Makes a case of each conformance graph, with the gradients that TensorFlow adds to it.

python make_conformance.py FOLDER FAMILY.jsonl...
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from cases import Recorder
from tensorflow.python.framework import op_def_library, op_def_registry


def array(tensor: dict[str, Any]) -> Any:
    data = [float(x) if isinstance(x, str) else x for x in tensor["data"]]
    return np.array(data, tensor["dtype"]).reshape(tensor["shape"])


def attribute(tag: str, value: Any) -> Any:
    if tag == "shape":
        return tf.TensorShape(value and [None if size < 0 else size for size in value])
    if tag == "tensor":
        return tf.make_tensor_proto(array(value))
    return tf.as_dtype(value) if tag == "type" else float(value) if tag == "float" else value


def add_node(node: dict[str, Any], inputs: list[Any]) -> None:
    arguments = {key: attribute(*tagged.popitem()) for key, tagged in node["attrs"].items()}
    op = op_def_registry.get(node["op"])
    args = op.input_arg
    inferred = {name for a in args for name in (a.type_attr, a.number_attr, a.type_list_attr)}
    arguments = {
        attr.name: arguments.get(attr.name) for attr in op.attr if attr.name not in inferred
    }
    for arg in args:
        if arg.number_attr or arg.type_list_attr:
            count = len(inputs) - len(args) + 1
            arguments[arg.name], inputs = inputs[:count], inputs[count:]
        else:
            arguments[arg.name], inputs = inputs[0], inputs[1:]
    op_def_library.apply_op(node["op"], node["name"], **arguments)


def record(case: dict[str, Any]) -> Recorder:
    def find(names: list[str]) -> list[Any]:
        return [graph.get_tensor_by_name(name) for name in names]

    def differentiate(ys: list[Any], xs: list[str], seeds: list[str]) -> list[Any]:
        found = tf.gradients(ys, find(xs), find(seeds), unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in found]

    with tf.Graph().as_default() as graph:
        for node in case["nodes"]:
            add_node(node, find(node["inputs"]))
        fetches = find(case["values"])
        if first := case.get("first"):
            gradients = differentiate(find(first["ys"]), first["xs"], first["grad_ys"])
            fetches += gradients
            if second := case.get("second"):
                fetches += differentiate(gradients, second["wrt"], second["weights"])
    recorder = Recorder(graph, case["rtol"], case["atol"])
    recorder.run(fetches, {find([name])[0]: array(x) for name, x in case["feeds"].items()})
    return recorder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", type=Path, nargs="+")
    args = parser.parse_args()
    lines = [line for family in args.families for line in family.read_text().splitlines()]
    for case in map(json.loads, lines):
        if "error" in case or case["name"].endswith("_corrected"):
            continue
        try:
            record(case).save(args.folder, case["name"].replace("/", "."))
        except (tf.errors.OpError, LookupError, TypeError, ValueError) as error:
            print(f"TensorFlow cannot run {case['name']}: {type(error).__name__}")


if __name__ == "__main__":
    main()
