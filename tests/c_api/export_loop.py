"""Writes loop.pb, the tour's graph with a function library. Needs TensorFlow.

python export_loop.py loop.pb
"""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

with tf.Graph().as_default() as graph:
    x = tf.placeholder(tf.float32, [2], name="x")
    n = tf.placeholder(tf.int32, [], name="n")
    _, power = tf.while_loop(lambda i, _: i < n, lambda i, p: (i + 1, p * x), (0, tf.ones(2)))
    tf.identity(power, name="power")
    tf.identity(tf.cond(n > 1, lambda: tf.sin(power), lambda: -x), name="chosen")
    _, noisy = tf.while_loop(
        lambda i, _: i < n, lambda i, p: (i + 1, p * tf.random.uniform([2])), (0, x)
    )
    tf.identity(noisy, name="noisy")
    tf.disable_control_flow_v2()  # A loop of Switch and Merge, which is a cycle.
    tf.identity(tf.while_loop(lambda i: i < n, lambda i: i + 1, [0]), name="counted")

Path(sys.argv[1]).write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
