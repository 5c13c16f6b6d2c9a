"""Writes the training graph that train_spirals.c runs. Needs TensorFlow.

python export_spirals.py spirals.pb
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

random = np.random.default_rng(0)


def dense(x: tf.Tensor, units: int, name: str) -> tf.Tensor:
    inputs = x.shape[1]
    with tf.name_scope(name):
        weights = random.normal(0, (2 / inputs) ** 0.5, (inputs, units))
        return x @ tf.Variable(weights, dtype=tf.float32) + tf.Variable(tf.zeros(units))


# The C program finds its way by the names given here.
with tf.Graph().as_default() as graph:
    points = tf.placeholder(tf.float32, [None, 2], name="points")
    labels = tf.placeholder(tf.int32, [None], name="labels")
    hidden = tf.nn.relu(dense(points, 24, "first"))
    hidden = tf.tanh(dense(hidden, 24, "second"))
    logits = tf.identity(dense(hidden, 3, "third"), name="logits")
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses, name="loss")
    tf.train.AdamOptimizer(0.01).minimize(loss, name="train")
    tf.variables_initializer(tf.global_variables(), name="init")
    tf.train.Saver()  # Ebb lacks its ops, which matters only to a run that needs them.

Path(sys.argv[1]).write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
