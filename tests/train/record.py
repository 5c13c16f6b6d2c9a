"""Records what PyTorch's optimizers, schedules and layers give, for the tests in this folder.

    python record.py > recorded.txt

Each line is a name and its numbers. Both sides make their inputs with wave(), in float64.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn, optim
from torch.nn import functional
from torch.optim import lr_scheduler

MakeOptimizer = Callable[[list[Tensor]], optim.Optimizer]
RATE = 0.05


def wave(phase: int, *shape: int) -> Tensor:
    index = torch.arange(math.prod(shape), dtype=torch.float64)
    return torch.sin(phase + 0.7 * index * index).reshape(shape)


def emit(name: str, values: Iterable[Tensor]) -> None:
    print(name, *(f"{x:.13g}" for value in values for x in value.detach().flatten().tolist()))


def trajectory(
    name: str,
    make: MakeOptimizer,
    clip: Callable[[Tensor], object] = lambda _: None,
    sparse: bool = False,
) -> None:
    """Eight steps on a table, with repeated rows, rows used now and then, and one never used."""
    table = wave(1, 4, 2).requires_grad_()
    optimizer = make([table])
    path = []
    for step in range(8):
        optimizer.zero_grad()
        rows = functional.embedding(torch.tensor([step % 3, 1, step % 3]), table, sparse=sparse)
        (torch.sin(3 * rows) * wave(2, 3, 2)).sum().backward()
        clip(table)
        optimizer.step()
        path.append(table.detach().clone())
    emit(name, path)


def optimizers() -> None:
    trajectory("sgd", lambda p: optim.SGD(p, RATE))
    trajectory("momentum", lambda p: optim.SGD(p, RATE, momentum=0.8))
    trajectory("nesterov", lambda p: optim.SGD(p, RATE, momentum=0.8, nesterov=True))
    trajectory("adam", lambda p: optim.Adam(p, RATE))
    trajectory("adamw", lambda p: optim.AdamW(p, RATE, (0.5, 0.9), eps=0.1, weight_decay=0.3))
    # SparseAdam adds its epsilon before the bias correction, so it is made too small to matter.
    trajectory("lazy_adam", lambda p: optim.SparseAdam(p, RATE, eps=1e-30), sparse=True)
    trajectory("rms_prop", lambda p: optim.RMSprop(p, RATE, alpha=0.9))
    trajectory(
        "centered_rms_prop",
        lambda p: optim.RMSprop(p, RATE, alpha=0.8, eps=0.1, momentum=0.5, centered=True),
    )
    trajectory("adagrad", lambda p: optim.Adagrad(p, RATE))
    trajectory(
        "started_adagrad", lambda p: optim.Adagrad(p, RATE, initial_accumulator_value=0.3, eps=0.1)
    )
    trajectory(
        "clip_by_value", lambda p: optim.SGD(p, RATE), lambda t: nn.utils.clip_grad_value_(t, 1)
    )
    trajectory(
        "clip_by_norm", lambda p: optim.SGD(p, RATE), lambda t: nn.utils.clip_grad_norm_(t, 2.5)
    )


def schedule(name: str, make: Callable[[optim.Optimizer], lr_scheduler.LRScheduler]) -> None:
    optimizer = optim.SGD([torch.zeros(1, requires_grad=True)], RATE)
    scheduler = make(optimizer)
    rates = []
    for _ in range(13):
        rates.append(torch.tensor(scheduler.get_last_lr()))
        optimizer.step()
        scheduler.step()
    emit(name, rates)


def schedules() -> None:
    def warm_up(optimizer: optim.Optimizer) -> lr_scheduler.LRScheduler:
        return lr_scheduler.LinearLR(optimizer, start_factor=1 / 4, total_iters=3)

    schedule("warm_up", warm_up)
    schedule("cosine", lambda o: lr_scheduler.CosineAnnealingLR(o, 12, eta_min=0.01))
    schedule("steps", lambda o: lr_scheduler.MultiStepLR(o, [3, 7], gamma=0.5))
    schedule(
        "warm_up_then_cosine",
        lambda o: lr_scheduler.SequentialLR(
            o, [warm_up(o), lr_scheduler.CosineAnnealingLR(o, 8)], [4]
        ),
    )


def lbfgs() -> None:
    """Rosenbrock's function in four dimensions, with a history short enough to overflow."""
    x = (2 * wave(1, 4)).requires_grad_()
    optimizer = optim.LBFGS(
        [x], max_iter=1, max_eval=100, history_size=3, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
        loss.backward()
        return loss

    path = []
    for _ in range(25):
        optimizer.step(closure)
        path.append(x.detach().clone())
    emit("lbfgs", path)


def weights(*shapes: Sequence[int]) -> list[Tensor]:
    """A layer's input, then its variables, in Ebb's order and layout."""
    return [wave(i, *shape).requires_grad_() for i, shape in enumerate(shapes)]


def layer(name: str, results: Sequence[Tensor], leaves: list[Tensor]) -> None:
    """The results, then the gradients of the sum of their sines."""
    total = sum(torch.sin(result).sum() for result in results)
    emit(name, [*results, *torch.autograd.grad(total, leaves)])


def feed_forward_layers() -> None:
    x, w, b = leaves = weights((2, 2, 3), (3, 2), (2,))
    layer("dense", [functional.linear(x, w.T, b)], leaves)

    x, w, b = leaves = weights((1, 4, 3, 2), (3, 2, 2, 3), (3,))
    y = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), b, (2, 1), (1, 0))
    layer("conv2d", [y.permute(0, 2, 3, 1)], leaves)

    x, gain, b = leaves = weights((2, 4), (4,), (4,))
    layer("layer_norm", [functional.layer_norm(x, [4], gain, b)], leaves)

    x, gain, b = leaves = weights((3, 2, 2), (2,), (2,))
    mean, variance = torch.zeros(2), torch.ones(2)
    y = functional.batch_norm(x, mean, variance, gain, b, training=True)
    layer("batch_norm_training", [y], leaves)
    emit("batch_norm_moving", [mean, variance])
    layer("batch_norm_evaluation", [functional.batch_norm(x, mean, variance, gain, b)], leaves)


def recurrent_layers() -> None:
    names = ["weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"]

    x, w, u, b = leaves = weights((2, 3, 3), (3, 8), (2, 8), (8,))
    given = dict(zip(names, [w.T, u.T, b, torch.zeros(8)], strict=True))
    y, (hidden, cell) = torch.func.functional_call(nn.LSTM(3, 2, batch_first=True), given, x)
    layer("lstm", [y, hidden, cell], leaves)

    x, w, u, b, c = leaves = weights((2, 3, 3), (3, 6), (2, 6), (6,), (6,))
    given = dict(zip(names, [w.T, u.T, b, c], strict=True))
    layer("gru", torch.func.functional_call(nn.GRU(3, 2, batch_first=True), given, x), leaves)


def attention_layers() -> None:
    x, *projections = leaves = weights((2, 3, 4), *[(4, 4), (4,)] * 4)
    given = {
        "in_proj_weight": torch.cat([w.T for w in projections[0:6:2]]),
        "in_proj_bias": torch.cat(projections[1:6:2]),
        "out_proj.weight": projections[6].T,
        "out_proj.bias": projections[7],
    }
    module = nn.MultiheadAttention(4, 2, batch_first=True)
    future = {"attn_mask": torch.ones(3, 3, dtype=torch.bool).triu(1)}
    causal, _ = torch.func.functional_call(module, given, (x, x, x), future)
    memory = wave(20, 2, 5, 4)
    padding = {"key_padding_mask": torch.arange(5) >= torch.tensor([[5], [2]])}
    cross, _ = torch.func.functional_call(module, given, (x, memory, memory), padding)
    layer("attention", [causal, cross], leaves)


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    print(f"# Written by record.py with PyTorch {torch.__version__}.")
    optimizers()
    schedules()
    lbfgs()
    feed_forward_layers()
    recurrent_layers()
    attention_layers()
