"""A case is a graph, NAME.pb, and some runs of it with their results, NAME.runs.

The runs are the nodes of another GraphDef, so that C++ reads them with what it has. See cases.h.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

Tensor = Any
ONE_THREAD = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)


class Recorder:
    """Runs a graph in TensorFlow, and notes what it gives."""

    def __init__(self, graph: Any, rtol: float = 1e-5, atol: float = 1e-6) -> None:
        self.graph, self.rtol, self.atol = graph, rtol, atol
        self.graph_def = graph.as_graph_def()
        self.session = tf.Session(graph=graph, config=ONE_THREAD)
        self.runs = tf.GraphDef()

    def run(
        self,
        fetches: Sequence[Tensor] = (),
        feeds: Mapping[Tensor, Any] | None = None,
        targets: Sequence[Any] = (),
    ) -> Any:
        feeds = feeds or {}
        results = self.session.run([list(fetches), list(targets)], feeds)[0]
        node = self.runs.node.add()
        for key, items in {"feeds": feeds, "fetches": fetches, "targets": targets}.items():
            node.attr[key].list.s.extend(item.name.encode() for item in items)
        values = [np.asarray(value, x.dtype.as_numpy_dtype) for x, value in feeds.items()]
        node.attr["values"].list.tensor.extend(map(tf.make_tensor_proto, values))
        node.attr["results"].list.tensor.extend(map(tf.make_tensor_proto, results))
        node.attr["rtol"].f, node.attr["atol"].f = self.rtol, self.atol
        return node

    def differentiate(self, y: Tensor, xs: Sequence[Tensor], feeds: Mapping[Tensor, Any]) -> None:
        """A run of gradients that the graph does not have, and that Ebb is to add."""
        with self.graph.as_default():
            gradients = [tf.convert_to_tensor(g) for g in tf.gradients(y, xs)]
        node = self.run(gradients, feeds)
        node.attr["fetches"].list.s[:] = [x.name.encode() for x in xs]
        node.attr["gradient_of"].s = y.name.encode()

    def save(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.graph_def.ClearField("debug_info")
        (folder / f"{name}.pb").write_bytes(self.graph_def.SerializeToString(deterministic=True))
        (folder / f"{name}.runs").write_bytes(self.runs.SerializeToString(deterministic=True))


def load(path: Path) -> tuple[Any, Any]:
    """The case's graph and its runs."""
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
    return graph, tf.GraphDef.FromString(path.with_suffix(".runs").read_bytes()).node


def names(run: Any, key: str) -> list[str]:
    return [name.decode() for name in run.attr[key].list.s]


def arrays(run: Any, key: str) -> list[Any]:
    return [tf.make_ndarray(tensor) for tensor in run.attr[key].list.tensor]
