"""The eight benchmark workloads, written once against a small array interface.

One step is forward pass, gradients and optimizer update, in float32. Weights and
data come from `uniform`, so every implementation can reproduce the same losses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Array = Any
Arrays = dict[str, Array]


def uniform(stream: int, shape: tuple[int, ...]) -> np.ndarray:
    """Values in [0, 1): the top 24 bits of splitmix64's mix of (stream << 32) + index."""
    z = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(stream << 32)
    z += np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.reshape((z >> np.uint64(40)) / 2.0**24, shape)


@dataclass
class Workload:
    """A loss with its weights and data. Each array takes the next stream, from 1."""

    loss: Callable[[Any, Arrays, Arrays], Array]
    optimizer: str  # "sgd" or "adam" (beta 0.9 and 0.999, epsilon 1e-8)
    rate: float
    params: dict[str, np.ndarray] = field(default_factory=dict)
    data: dict[str, np.ndarray] = field(default_factory=dict)
    streams: int = 0

    def _draw(self, shape: tuple[int, ...]) -> np.ndarray:
        self.streams += 1
        return uniform(self.streams, shape)

    def weight(self, name: str, *shape: int, scale: float | None = None) -> None:
        scale = scale or math.sqrt(3 / math.prod(shape[:-1]))
        self.params[name] = ((2 * self._draw(shape) - 1) * scale).astype(np.float32)

    def filled(self, name: str, size: int, value: float) -> None:
        self.params[name] = np.full(size, value, np.float32)

    def dense(self, name: str, *shape: int) -> None:
        self.weight(f"{name}_w", *shape)
        self.filled(f"{name}_b", shape[-1], 0)

    def norm(self, name: str, size: int) -> None:
        self.filled(f"{name}_g", size, 1)
        self.filled(f"{name}_b", size, 0)

    def reals(self, name: str, *shape: int) -> None:
        self.data[name] = (2 * self._draw(shape) - 1).astype(np.float32)

    def integers(self, name: str, limit: int, *shape: int) -> None:
        self.data[name] = (self._draw(shape) * limit).astype(np.int32)


def linreg(scale: int) -> Workload:
    """A line through 17 points: measures the cost of one call."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        error = d["x"] * p["w"] + p["b"] - d["y"]
        return F.mean(error * error)

    w = Workload(loss, "sgd", 0.01)
    w.weight("w", 1, scale=1)
    w.filled("b", 1, 0)
    w.reals("x", 17 * scale)
    w.reals("y", 17 * scale)
    return w


def swing(F: Any, p: Arrays, angle: Array, speed: Array, cost: Array) -> tuple[Array, ...]:
    seen = F.concat([F.sin(angle), F.cos(angle), speed], 1)
    torque = F.dense(F.tanh(F.dense(seen, p, "hidden")), p, "out")
    speed = speed + 0.02 * (torque - 2.0 * F.sin(angle))
    angle = angle + 0.02 * speed
    return angle, speed, cost + (angle * angle + 0.1 * (speed * speed) + 0.01 * (torque * torque))


def rollout(scale: int) -> Workload:
    """A pendulum policy trained through 100 unrolled time steps: thousands of tiny ops."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        state: tuple[Array, ...] = d["angle"], d["speed"], 0.0
        for _ in range(100):
            state = swing(F, p, *state)
        return F.mean(state[2]) * 0.01

    w = Workload(loss, "adam", 1e-3)
    w.dense("hidden", 3, 16)
    w.dense("out", 16, 1)
    w.reals("angle", 16 * scale, 1)
    w.reals("speed", 16 * scale, 1)
    return w


def rollout_loop(scale: int) -> Workload:
    """The same as a loop, for JAX alone."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        start = d["angle"], d["speed"], F.zeros(d["angle"].shape)
        return F.mean(F.repeat(lambda state: swing(F, p, *state), start, 100)[2]) * 0.01

    return replace(rollout(scale), loss=loss)


def embedding(scale: int) -> Workload:
    """Matrix factorisation over two large tables: sparse gradients and updates."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        dot = F.sum(F.rows(p["users"], d["user"]) * F.rows(p["items"], d["item"]), 1)
        error = dot - d["rating"]
        return F.mean(error * error)

    w = Workload(loss, "sgd", 5.0)
    w.weight("users", 500_000, 64, scale=0.3)
    w.weight("items", 50_000, 64, scale=0.3)
    w.integers("user", 500_000, 1024 * scale)
    w.integers("item", 50_000, 1024 * scale)
    w.reals("rating", 1024 * scale)
    return w


def mlp(scale: int) -> Workload:
    """784-256-128-10 with ReLU, batch 128."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        h = F.relu(F.dense(d["x"], p, "l1"))
        h = F.relu(F.dense(h, p, "l2"))
        return F.cross_entropy(F.dense(h, p, "l3"), d["y"])

    w = Workload(loss, "adam", 1e-4)
    w.dense("l1", 784, 256)
    w.dense("l2", 256, 128)
    w.dense("l3", 128, 10)
    w.reals("x", 128 * scale, 784)
    w.integers("y", 10, 128 * scale)
    return w


def pinn(scale: int) -> Workload:
    """The residual of Burgers' equation at 1,024 points: third derivatives of a tanh net."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        def net(x: Array, t: Array) -> Array:
            h = F.concat([x, t], 1)
            for i in range(4):
                h = F.tanh(F.dense(h, p, f"l{i}"))
            return F.dense(h, p, "out")

        u, u_t, u_x, u_xx = F.derivatives(net, d["x"], d["t"])
        residual = u_t + u * u_x - 0.01 * u_xx
        return F.mean(residual * residual)

    w = Workload(loss, "adam", 1e-4)
    for i, inputs in enumerate([2, 64, 64, 64]):
        w.dense(f"l{i}", inputs, 64)
    w.dense("out", 64, 1)
    w.reals("x", 1024 * scale, 1)
    w.reals("t", 1024 * scale, 1)
    return w


def lstm(scale: int) -> Workload:
    """A character LSTM of 128 units, unrolled over 32 steps, batch 32."""
    steps, units, batch = 32, 128, 32 * scale

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        h = c = F.zeros((batch, units))
        states = []
        for x in F.unstack(F.take(p["table"], d["x"])):
            i, f, g, o = F.split(F.dense(F.concat([x, h], 1), p, "cell"), 4, 1)
            c = F.sigmoid(f) * c + F.sigmoid(i) * F.tanh(g)
            h = F.sigmoid(o) * F.tanh(c)
            states.append(h)
        return F.cross_entropy(F.dense(F.concat(states, 0), p, "out"), d["y"])

    w = Workload(loss, "adam", 1e-3)
    w.weight("table", 96, 64, scale=1)
    w.dense("cell", 64 + units, 4 * units)
    w.dense("out", units, 96)
    w.integers("x", 96, steps, batch)
    w.integers("y", 96, steps * batch)
    return w


def cnn(scale: int) -> Workload:
    """Two 5x5 convolutions with pooling and a dense layer on 28x28 images, batch 64."""

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        h = F.max_pool(F.relu(F.conv(d["x"], p, "c1")))
        h = F.max_pool(F.relu(F.conv(h, p, "c2")))
        h = F.relu(F.dense(F.reshape(h, (-1, 3136)), p, "l1"))
        return F.cross_entropy(F.dense(h, p, "l2"), d["y"])

    w = Workload(loss, "adam", 1e-5)
    w.dense("c1", 5, 5, 1, 32)
    w.dense("c2", 5, 5, 32, 64)
    w.dense("l1", 3136, 256)
    w.dense("l2", 256, 10)
    w.reals("x", 64 * scale, 28, 28, 1)
    w.integers("y", 10, 64 * scale)
    return w


def gpt(scale: int) -> Workload:
    """A causal transformer: 4 layers, 4 heads, width 128, 64 tokens, batch 12."""
    layers, heads, width, tokens, batch = 4, 4, 128, 64, 12 * scale

    def loss(F: Any, p: Arrays, d: Arrays) -> Array:
        def by_head(x: Array) -> Array:
            return F.transpose(F.reshape(x, (batch, tokens, heads, -1)), (0, 2, 1, 3))

        h = F.reshape(F.take(p["table"], d["x"]) + p["position"], (-1, width))
        for i in range(layers):
            qkv = F.split(F.dense(F.layer_norm(h, p, f"n1_{i}"), p, f"qkv{i}"), 3, 1)
            mixed = F.causal_attention(*map(by_head, qkv))
            mixed = F.reshape(F.transpose(mixed, (0, 2, 1, 3)), (-1, width))
            h = h + F.dense(mixed, p, f"proj{i}")
            up = F.gelu(F.dense(F.layer_norm(h, p, f"n2_{i}"), p, f"up{i}"))
            h = h + F.dense(up, p, f"down{i}")
        return F.cross_entropy(F.dense(F.layer_norm(h, p, "last"), p, "out"), d["y"])

    w = Workload(loss, "adam", 1e-4)
    w.weight("table", 96, width, scale=0.5)
    w.weight("position", tokens, width, scale=0.5)
    for i in range(layers):
        w.norm(f"n1_{i}", width)
        w.dense(f"qkv{i}", width, 3 * width)
        w.dense(f"proj{i}", width, width)
        w.norm(f"n2_{i}", width)
        w.dense(f"up{i}", width, 4 * width)
        w.dense(f"down{i}", 4 * width, width)
    w.norm("last", width)
    w.dense("out", width, 96)
    w.integers("x", 96, batch, tokens)
    w.integers("y", 96, batch * tokens)
    return w


WORKLOADS = {
    f.__name__: f for f in (linreg, rollout, rollout_loop, embedding, mlp, pinn, lstm, cnn, gpt)
}
