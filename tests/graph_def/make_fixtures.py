"""Makes the small cases in fixtures/, with TensorFlow 2.19.

python make_fixtures.py [NAME...]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from cases import Recorder, Tensor
from make_models import frozen, layers, transformer_block

raw = tf.raw_ops


class Inputs(dict[Tensor, Any]):
    """Placeholders with what they are fed. The graph does not know the size of their axis 0."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)

    def given(self, value: Any, dtype: Any = np.int32) -> Tensor:
        value = np.asarray(value, dtype)
        x = tf.placeholder(value.dtype, [None, *value.shape[1:]] if value.ndim else [])
        self[x] = value
        return x

    def reals(self, *shape: int, low: float = -2, dtype: Any = np.float32) -> Tensor:
        return self.given(self.random.uniform(low, 2, shape), dtype)


def with_gradients(ys: list[Tensor], inputs: Inputs) -> Recorder:
    """Runs `ys` and TensorFlow's gradients of them, and has Ebb find the same."""
    loss = tf.add_n(
        [tf.reduce_sum(tf.sin(tf.cast(y, tf.float32))) for y in ys if y.dtype.is_floating]
    )
    xs = [x for x in inputs if x.dtype.is_floating]
    gradients = [tf.convert_to_tensor(g) for g in tf.gradients(loss, xs)]
    recorder = Recorder(tf.get_default_graph(), rtol=1e-4, atol=1e-5)
    recorder.run(ys + gradients, inputs)
    recorder.differentiate(loss, xs, inputs)
    return recorder


def arithmetic() -> Recorder:
    v = Inputs()
    x, p, m, n = v.reals(3, 4), v.reals(3, 4, low=0.5), v.given([7, -7, 5]), v.given([2, 2, -3])
    nn = tf.nn
    ys = [f(4 * x) for f in (nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu, nn.softplus)]
    ys += [
        nn.softsign(x),
        tf.sqrt(p),
        tf.rsqrt(p),
        tf.reciprocal(p),
        raw.Inv(x=p),
        raw.Rint(x=3 * tf.stop_gradient(x)),
    ]
    ys += [raw.Add(x=x, y=p[0]), raw.Div(x=x, y=p), raw.Div(x=m, y=n), raw.TruncateMod(x=m, y=n)]
    ys += [tf.stop_gradient(raw.Mod(x=x, y=p)), tf.math.xlog1py(x, p), tf.where(m > 0, x, p)]
    ys += [raw.BatchMatMul(x=x[None], y=p[None], adj_y=True), tf.check_numerics(x, "x")]
    ys += [nn.in_top_k(x, [0, 3, 9], 2), tf.reduce_prod(p, 1), tf.reduce_mean(x, m[0] - 7)]
    with tf.control_dependencies([tf.Assert(m[0] > 0, ["m is", m[0]])]):
        ys.append(tf.ensure_shape(x, [3, 4]))
    return with_gradients(ys, v)


def arrays() -> Recorder:
    v = Inputs()
    x, ids, square = v.reals(5, 3), v.given([4, 1, 4, 0, 1]), v.reals(2, 3, 3)
    ys = [*raw.UniqueWithCounts(x=ids), *tf.unique(x[:, 0] * 0 + [1, 2, 1, 3, 2])[1:]]
    ys += [*raw.ListDiff(x=ids, y=[1]), *tf.shape_n([x, square]), tf.concat([x, x * x], 0)]
    ys += [*tf.dynamic_partition(x, ids % 2, 2), raw.Concat(concat_dim=1, values=[x, 2 * x])]
    ys += [
        tf.dynamic_stitch([tf.range(5), ids], [x, 3 * x])[2:4],
        raw.Gather(params=x, indices=ids),
    ]
    ys += [tf.stop_gradient(tf.dynamic_stitch([tf.range(5), ids], [x, 3 * x]))]
    ys += [tf.segment_sum(x, [0, 0, 2, 2, 2]), tf.segment_mean(x, [0, 0, 2, 2, 2])]
    ys += [
        tf.tensor_scatter_nd_add(x, ids[:, None], x),
        tf.tensor_scatter_nd_sub(x, [[1, 1]], [2.0]),
    ]
    ys += [tf.tensor_scatter_nd_update(x, [[1, 2], [3, 0]], x[0, :2])]
    ys += [tf.linalg.diag(x), tf.linalg.diag_part(x), tf.linalg.set_diag(square, x[:2])]
    ys += [tf.broadcast_dynamic_shape(tf.shape(x), [2, 1, 1]), tf.tensordot(x, square, [[1], [2]])]
    ys.append(tf.cholesky(tf.matmul(square, square, adjoint_b=True) + 4 * tf.eye(3)))
    return with_gradients(ys, v)


def images() -> Recorder:
    v = Inputs()
    x, gain, bias = v.reals(2, 4, 6, 4), v.reals(4), v.reals(4)
    ys = [raw.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")]
    ys += [tf.depth_to_space(x, 2), tf.space_to_depth(x, 2)[..., ::3]]
    ys += [tf.nn.atrous_conv2d(x, tf.reshape(v.reals(36), [3, 3, 4, 1]), 2, "SAME")]
    ys += [tf.batch_to_space_nd(tf.space_to_batch_nd(x, [3], [[1, 1]]), [3], [[0, 2]])[..., 0]]
    for resize in (tf.image.resize_bilinear, tf.image.resize_nearest_neighbor):
        for options in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            ys.append(resize(x[..., :1], [7, 4], **options))
    ys.append(tf.nn.fused_batch_norm(x, gain, bias)[0])
    ys.append(tf.nn.fused_batch_norm(x, gain, bias, [0.5] * 4, [2.0] * 4, is_training=False)[0])
    ys.append(raw.FusedBatchNorm(x=x, scale=gain, offset=bias, mean=[], variance=[])[0])
    return with_gradients(ys, v)


def branches() -> Recorder:
    v = Inputs()
    x, w, i = v.reals(2, 3), v.reals(3, dtype=np.float64), v.given(1)

    @tf2.function
    def called(a: Tensor) -> tuple[Tensor, Tensor]:
        return tf.tanh(a) * a, tf.nn.top_k(a, 2)[0]

    ys = [tf.cond(i > k, lambda: tf.exp(x) * x, lambda: tf.sin(x * x)[:1]) for k in (0, 1)]
    ys.append(tf.cond(i > 0, lambda: tf.cond(i > 1, lambda: w, lambda: tf.exp(w * w)), lambda: -w))
    ys += [tf.switch_case(i * k, [lambda: x, lambda: x * x, lambda: tf.exp(x)]) for k in (1, -1)]
    return with_gradients([*ys, *called(x)], v)


def loops() -> Recorder:
    v = Inputs()
    x, w, n = v.reals(4, 3), v.reals(3, 3, low=-1), v.given(3)

    def repeat(step: Callable[[Tensor, Tensor], Tensor], start: Tensor, **options: Any) -> Tensor:
        return tf.while_loop(
            lambda i, _: i < n, lambda i, h: (i + 1, step(i, h)), (0, start), **options
        )[1]

    ys = [repeat(lambda _, h: tf.tanh(h @ w), x), tf.scan(lambda a, b: tf.sin(a) * b, x)]
    ys.append(repeat(lambda i, h: tf.cond(i > 0, lambda: tf.sin(h) * x, lambda: h * h), x))
    ys.append(repeat(lambda _, h: repeat(lambda _, g: tf.sin(g * x), h), x))
    invariants = (tf.TensorShape([]), tf.TensorShape([None, 3]))
    ys.append(
        repeat(
            lambda _, h: tf.concat([h, h[-1:] * x[0]], 0),
            tf.reshape(w, [3, 3]),
            shape_invariants=invariants,
        )
    )
    return with_gradients(ys, v)


def lists() -> Recorder:
    v = Inputs()
    x, ids = v.reals(4, 3), v.given([2, 0, 3, 1])
    sparse = tf.TensorArray(tf.float32, 3, element_shape=[3]).write(1, x[0])
    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True).write(0, x[1]).write(1, x[2] * x[3])
    scattered = tf.TensorArray(tf.float32, 4).scatter(ids, x)
    ys = [
        sparse.stack(),
        sparse.read(2),
        growing.stack(),
        growing.size(),
        scattered.gather(ids[1:] // 2 + [0, 2, 1]),
    ]
    ys.append(tf.map_fn(lambda row: row * row[0], x))
    ys.append(
        tf.stop_gradient(
            tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, x).write(1, x[1:]).concat()
        )
    )
    return with_gradients(ys, v)


def optimizers(resources: bool) -> Recorder:
    """Three steps of each, on a dense gradient and on a sparse one with a repeated row."""
    t = tf.train
    kinds = [t.GradientDescentOptimizer(0.1), t.MomentumOptimizer(0.1, 0.9), t.AdamOptimizer(0.1)]
    kinds += [t.MomentumOptimizer(0.1, 0.9, use_nesterov=True), t.AdagradOptimizer(0.1)]
    kinds += [t.AdadeltaOptimizer(1.0), t.RMSPropOptimizer(0.1, momentum=0.5)]
    kinds += [t.RMSPropOptimizer(0.1, centered=True)]
    kinds += [
        t.FtrlOptimizer(
            0.1, l1_regularization_strength=0.1, l2_shrinkage_regularization_strength=0.1
        )
    ]
    v = Inputs()
    dense, rows, ids = v.reals(3), v.reals(3, 2), v.given([2, 0, 2])
    step = tf.Variable(0, dtype=tf.int64, use_resource=resources)
    weights, steps = [], []
    for kind in kinds:
        a = tf.Variable([1.0, -2.0, 0.5], use_resource=resources)
        b = tf.Variable(np.arange(8, dtype=np.float32).reshape(4, 2), use_resource=resources)
        steps.append(kind.apply_gradients([(dense, a), (tf.IndexedSlices(rows, ids), b)], step))
        weights += [a.value(), b.value()]
    init, count = tf.global_variables_initializer(), step.value()
    recorder = Recorder(tf.get_default_graph())
    recorder.run(targets=[init])
    for _ in range(3):
        recorder.run(feeds={**v, dense: v[dense] * v.random.uniform()}, targets=steps)
    recorder.run([*weights, count])
    return recorder


def raw_updates() -> Recorder:
    """Those that tf.compat.v1's optimizers do not use."""
    v = Inputs()
    g = v.reals(3)
    weights: list[Tensor] = []

    def handles(*names: str) -> dict[str, Tensor]:
        made = {name: tf.Variable([0.5, 1.0, 2.0]) for name in names}
        weights.extend(variable.value() for variable in made.values())
        return {name: variable.handle for name, variable in made.items()}

    step = {"grad": g, "lr": 0.1}
    adam = {**step, "beta1_power": 0.8, "beta1": 0.9, "beta2": 0.99, "epsilon": 1e-3}
    steps = [
        raw.ResourceApplyAdam(
            **handles("var", "m", "v"), **adam, beta2_power=0.9, use_nesterov=True
        ),
        raw.ResourceApplyAdamWithAmsgrad(
            **handles("var", "m", "v", "vhat"), **adam, beta2_power=0.9
        ),
        raw.ResourceApplyAdaMax(**handles("var", "m", "v"), **adam),
        raw.ResourceApplyAdagradV2(**handles("var", "accum"), **step, epsilon=0.1),
        raw.ResourceApplyFtrl(
            **handles("var", "accum", "linear"), **step, l1=0.1, l2=0.2, lr_power=-0.6
        ),
        raw.ResourceApplyKerasMomentum(**handles("var", "accum"), **step, momentum=0.9),
        raw.ResourceSparseApplyKerasMomentum(
            **handles("var", "accum"), **step, indices=[2, 0, 1], momentum=0.9, use_nesterov=True
        ),
    ]
    init = tf.global_variables_initializer()
    recorder = Recorder(tf.get_default_graph())
    recorder.run(targets=[init])
    for _ in range(2):
        recorder.run(feeds=v, targets=steps)
    recorder.run(weights)
    return recorder


def draws() -> Recorder:
    """Ebb draws other numbers, so these are the bounds and the moments of many."""
    ints = tf.random_uniform([4096], -2, 5, tf.int32, seed=3)
    normal = tf.random_normal([1 << 16], seed=4)
    kept = tf.nn.dropout(tf.ones([1 << 16]), rate=0.25)
    moments = [tf.round(10 * x) + 1 for x in (*tf.nn.moments(normal, [0]), tf.reduce_mean(kept))]
    fetches = [tf.reduce_min(ints), tf.reduce_max(ints), *moments]
    recorder = Recorder(tf.get_default_graph())
    recorder.run(fetches)
    return recorder


def variables() -> Recorder:
    """Reads that wait for assignments, also in loops and functions."""
    fetches = []
    for resources in (False, True):
        w = tf.Variable([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], use_resource=resources)
        for update in (
            w.assign_sub(tf.ones([3, 2])),
            tf.scatter_update(w, [2, 0], [[7.0, 8.0], [9.0, 1.0]]),
            tf.scatter_sub(w, [1, 1], [[1.0, 2.0], [3.0, 4.0]]),
        ):
            with tf.control_dependencies([update]):
                fetches.append(w.read_value() * 1)
        with tf.control_dependencies([w.assign_add(tf.ones([3, 2]))]):
            fetches.append(tf.identity(w) * 1)
    average = tf.train.ExponentialMovingAverage(0.75, name="average")
    with tf.control_dependencies([average.apply([w])]):
        fetches.append(average.average(w).read_value())

    @tf2.function
    def double() -> Tensor:
        w.assign(w * 2)
        return tf.reduce_sum(w)

    def add_row(i: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        with tf.control_dependencies([w.assign_add(tf.fill([3, 2], total))]):
            return i + 1, total + w.sparse_read(i)[0] / 8

    fetches += [double(), tf.while_loop(lambda i, _: i < 3, add_row, (0, 1.0))[1]]
    fetches += [tf.cond(w[0, 0] > 0, lambda: w.assign(-w) * 1, lambda: w * 1), w.value()]
    init = tf.global_variables_initializer()
    recorder = Recorder(tf.get_default_graph())
    recorder.run(targets=[init])
    for fetch in fetches:
        recorder.run([fetch])
    return recorder


def references() -> Recorder:
    """Reference variables: reads that wait through an operand, and dependent initial values."""
    w = tf.Variable([1.0, 2.0], use_resource=False)
    twice = tf.Variable(w * 2, use_resource=False)
    fetches = [twice.value()]
    uses: list[Callable[[], Tensor]] = [
        lambda: w * 2.0,
        lambda: tf.reduce_sum(w, 0),
        lambda: tf.gather(w, 1),
        lambda: -w,
    ]
    for use in uses:
        with tf.control_dependencies([tf.assign_add(w, [10.0, 20.0])]):
            fetches.append(use())
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w * w))
    with tf.control_dependencies([step]):
        fetches.append(tf.assign(w, tf.clip_by_value(w, -50.0, 50.0)) * 1)
    fetches.append(tf.sin(tf.assign_sub(w, [1.0, 1.0])) * w)
    for resources in (False, True):
        table = tf.Variable(np.arange(12.0).reshape(3, 4), use_resource=resources)
        fetches.append(table[1:, ::-2].assign([[20.0, 21.0], [22.0, 23.0]]) * 1)
    average = tf.train.ExponentialMovingAverage(0.75)
    with tf.control_dependencies([average.apply([w])]):
        fetches.append(average.average(w) * 1)
    init = tf.global_variables_initializer()
    recorder = Recorder(tf.get_default_graph(), rtol=1e-4)
    recorder.run(targets=[init])
    for fetch in fetches:
        recorder.run([fetch])
    return recorder


def overrides() -> Recorder:
    """Gradients by other rules than the op's own. Ebb has only the first."""
    v = Inputs()
    x = tf.identity(v.reals(3), "x")

    @tf2.custom_gradient
    def halved(a: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        return a * a, lambda dy: dy / 2

    with tf.get_default_graph().gradient_override_map({"Sign": "Identity", "Roll": "Identity"}):
        straight = tf.sign(x) * x
        tf.roll(x, 1, 0, name="rolled")
    custom = tf.identity(halved(x), "custom")
    gradients = tf.gradients(custom, x)
    recorder = Recorder(tf.get_default_graph())
    recorder.run([custom, *gradients], v)
    recorder.differentiate(straight, [x], v)
    return recorder


def sets() -> Recorder:
    """Weighted losses check their weights' shape with a difference of sets."""
    v = Inputs()
    a, b = v.given([[3, 1, 3, 7], [2, 2, 2, 2], [5, -4, 0, 9]]), v.given([[1, 8], [2, 2], [6, 4]])
    ys = [tf.losses.sparse_softmax_cross_entropy(v.given([0, 1]), v.reals(2, 3), v.reals(2))]
    for operation in ("a-b", "b-a", "intersection", "union"):
        ys += raw.DenseToDenseSetOperation(set1=a, set2=b, set_operation=operation)
    ys += raw.DenseToDenseSetOperation(set1=a[None], set2=a[None], set_operation="a-b")
    recorder = Recorder(tf.get_default_graph())
    recorder.run(ys, v)
    return recorder


def reorderings() -> Recorder:
    v = Inputs()
    x, ids = v.reals(4, 3, 2), v.given([3, 0, 2])
    ys = [tf.roll(x, [5, -1], [0, -2]), tf.reverse_sequence(x, ids, seq_axis=0, batch_axis=1)]
    ys += [tf.diag(x[0]), raw.SparseSegmentSum(data=x, indices=ids, segment_ids=[0, 2, 2])]
    ys += [raw.SparseSegmentMean(data=x, indices=ids, segment_ids=[0, 2, 2])]
    ys += [tf.nn.lrn(tf.reshape(x, [1, 2, 2, 6]), 1, 2.0, 0.5, 0.75)]
    ys += [tf2.sparse.segment_mean(x, ids[::-1] // 2, [0, 0, 1], sparse_gradient=True)]
    ys += [tf.sparse_to_dense([[0, 1], [2, 0]], [3, 2], x[0, 0], 9.0)]
    ys += [raw.Bucketize(input=each, boundaries=[-1.0, 0.0, 2.0]) for each in (x, ids)]
    ys += [tf.sparse_to_dense(ids, [5], True, False, validate_indices=False)]
    # The last bit of the scale chooses a pixel in these.
    for rows, wanted in ((26, 22), (14, 46)):
        ys.append(tf.image.resize_nearest_neighbor(v.reals(1, rows, 1, 1), [wanted, 1]))
    return with_gradients(ys, v)


def training() -> Recorder:
    """A recurrent classifier with an embedding, beside a Saver and a summary."""
    v = Inputs()
    tokens, labels = v.given([[1, 4, 1], [0, 2, 5], [3, 3, 1], [5, 0, 2]]), v.given([0, 1, 1])
    table, cell, head = (
        tf.Variable(v.random.uniform(-1, 1, shape).astype(np.float32), name=name)
        for name, shape in {"table": (6, 4), "cell": (8, 4), "head": (4, 2)}.items()
    )
    states = tf.scan(
        lambda h, x: tf.tanh(tf.concat([h, x], 1) @ cell),
        tf.gather(table, tokens),
        tf.zeros([3, 4]),
    )
    logits = tf.nn.relu(tf.reduce_mean(states, 0)) @ head
    loss = tf.identity(tf.losses.sparse_softmax_cross_entropy(labels, logits), "loss")
    train = tf.train.AdamOptimizer(0.05).minimize(loss, name="train")
    init = tf.global_variables_initializer()
    tf.train.Saver()
    tf.summary.scalar("loss_summary", loss)
    recorder = Recorder(tf.get_default_graph(), rtol=1e-4)
    recorder.run(targets=[init])
    recorder.differentiate(loss, [table.handle, cell.handle], v)
    for _ in range(10):
        recorder.run([loss], v, [train])
    return recorder


def unsupported() -> Recorder:
    """Ops and dtypes that Ebb lacks, around some that it has."""
    x = tf.placeholder(tf.float32, [4], "x")
    spectrum = tf.abs(tf.signal.fft(tf.cast(x, tf.complex64)), "spectrum")
    bessel = raw.BesselI0e(x=x, name="bessel")
    total = tf.add(spectrum, bessel, "total")
    tf.while_loop(
        lambda y: y[0] < 9, lambda y: (raw.Zeta(x=y, q=y, name="zeta") + bessel,), (x,), name="loop"
    )
    tf.disable_control_flow_v2()
    tf.while_loop(lambda i: i < 3, lambda i: i + 1, (0,), name="old_loop")
    tf.enable_control_flow_v2()
    tf.Variable("text", name="words")
    doubled = tf.multiply(x, 2, "doubled")
    recorder = Recorder(tf.get_default_graph())
    recorder.run([doubled], {x: [1, 2, 3, 4]})
    recorder.run([total], {spectrum: [1, 2, 3, 4], bessel: [4, 3, 2, 0]})
    return recorder


def small_convolutions() -> Any:
    """MobileNet's and ResNet's kinds of layer."""
    x = tf2.keras.Input((9, 9, 3))
    h = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(4, 3, 2, "same")(x)))
    g = layers.BatchNormalization()(layers.DepthwiseConv2D(3)(layers.ZeroPadding2D()(h)))
    h = layers.MaxPooling2D(3, 2)(layers.Activation("relu")(h + layers.Conv2D(4, 1)(g)))
    return tf2.keras.Model(x, layers.Dense(5, "softmax")(layers.GlobalAveragePooling2D()(h)))


GRAPHS: dict[str, Callable[[], Recorder]] = {
    **{
        f.__name__: f
        for f in (
            arithmetic,
            arrays,
            images,
            branches,
            loops,
            lists,
            variables,
            references,
            overrides,
            sets,
            reorderings,
            raw_updates,
            draws,
            training,
            unsupported,
        )
    },
    "reference_optimizers": lambda: optimizers(resources=False),
    "resource_optimizers": lambda: optimizers(resources=True),
}
KERAS = {
    "keras_convolutions": small_convolutions,
    "keras_transformer": lambda: transformer_block(5, 8, 2),
}


def main() -> None:
    folder = Path(__file__).parent / "fixtures"
    for name in sys.argv[1:] or [*GRAPHS, *KERAS]:
        if name in KERAS:
            frozen(KERAS[name], gradient=True).save(folder, name)
        else:
            with tf.Graph().as_default():
                GRAPHS[name]().save(folder, name)


if __name__ == "__main__":
    main()
