"""Makes the cases that are too large to keep: Keras models, and the eight training workloads.

python make_models.py FOLDER [NAME...]
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as v1
from cases import Recorder
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
from peer_tensorflow import Ops
from workloads import WORKLOADS

EIGHT = ["linreg", "rollout", "embedding", "mlp", "pinn", "lstm", "cnn", "gpt"]
layers = tf.keras.layers


def transformer_block(tokens: int = 128, width: int = 256, heads: int = 4) -> Any:
    x = tf.keras.Input((tokens, width))
    h = layers.LayerNormalization()(x)
    h = x + layers.MultiHeadAttention(heads, width // heads)(h, h, use_causal_mask=True)
    up = layers.Dense(4 * width, activation="gelu")(layers.LayerNormalization()(h))
    return tf.keras.Model(x, h + layers.Dense(width)(layers.Dropout(0.1)(up)))


MODELS: dict[str, Callable[[], Any]] = {
    "mobilenet_v2": lambda: tf.keras.applications.MobileNetV2(
        weights=None, classifier_activation=None
    ),
    "resnet50": lambda: tf.keras.applications.ResNet50(weights=None, classifier_activation=None),
    "transformer": transformer_block,
}


def frozen(make: Callable[[], Any], gradient: bool = False) -> Recorder:
    """The model with random weights, at batch 1 and 2."""
    tf.keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    model = make()
    shape = model.input_shape[1:]
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign_add(random.uniform(-0.1, 0.1, weight.shape).astype(np.float32))
    # With the initial statistics, the signal would die out and any result would look right.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(random.uniform(-1, 1, (4, *shape)).astype(np.float32), training=True)

    call = tf.function(lambda x: model(x, training=False))
    function = convert_variables_to_constants_v2(
        call.get_concrete_function(tf.TensorSpec((None, *shape), name="x"))
    )
    graph = tf.Graph()
    with graph.as_default():
        v1.import_graph_def(function.graph.as_graph_def(), name="")
        x, y = map(graph.get_tensor_by_name, ("x:0", function.outputs[0].name))
        energy = tf.reduce_sum(y * y, name="energy")
    recorder = Recorder(graph, rtol=0, atol=1e-4)
    for batch in (1, 2):
        feeds = {x: random.uniform(-1, 1, (batch, *shape))}
        recorder.run([y], feeds)
    if gradient:
        recorder.differentiate(energy, [x], feeds)
    return recorder


def training(name: str, resources: bool = True) -> Recorder:
    """Ten steps of the graph that the benchmark gives TensorFlow."""
    w = WORKLOADS[name](1)
    with tf.Graph().as_default() as graph:
        initial = {k: v1.placeholder(tf.float32, v.shape) for k, v in w.params.items()}
        params = {k: v1.Variable(v, use_resource=resources) for k, v in initial.items()}
        data = {k: v1.placeholder(v.dtype, v.shape) for k, v in w.data.items()}
        loss = w.loss(Ops(), params, data)
        adam = w.optimizer == "adam"
        kind = v1.train.AdamOptimizer if adam else v1.train.GradientDescentOptimizer
        train = kind(w.rate).minimize(loss)
        init = v1.global_variables_initializer()
        v1.train.Saver()
    recorder = Recorder(graph, rtol=1e-4, atol=0)
    recorder.run(feeds={initial[k]: v for k, v in w.params.items()}, targets=[init])
    for _ in range(10):
        recorder.run([loss], {data[k]: v for k, v in w.data.items()}, [train])
    return recorder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*MODELS, *EIGHT])
    args = parser.parse_args()
    for name in args.names:
        (frozen(MODELS[name]) if name in MODELS else training(name)).save(args.folder, name)


if __name__ == "__main__":
    main()
