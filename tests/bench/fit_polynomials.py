"""Prints the coefficients of the polynomials in src/backends/cpu/simd/, lowest degree first.

Each is a weighted minimax fit, found by Remez's exchange on a grid. Needs mpmath.
"""

import itertools
from collections.abc import Callable

import mpmath as mp

Curve = Callable[[mp.mpf], mp.mpf]

mp.mp.dps = 50
GRID_POINTS = 400
EXCHANGES = 8


def fit(
    target: Curve, weight: Curve, low: float, high: float, degree: int
) -> tuple[list[mp.mpf], mp.mpf]:
    """The polynomial that minimises max |weight * (polynomial - target)|, and that maximum."""
    angles = [mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    xs = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys = [target(x) for x in xs]
    ws = [abs(weight(x)) for x in xs]
    nodes = [(2 * k + 1) * GRID_POINTS // (2 * degree + 4) + 1 for k in range(degree + 2)]
    for _ in range(EXCHANGES):
        rows = [
            [xs[i] ** p for p in range(degree + 1)] + [(-1) ** k / ws[i]]
            for k, i in enumerate(nodes)
        ]
        coefficients = list(mp.lu_solve(rows, [ys[i] for i in nodes]))[:-1]
        errors = [
            w * (sum(c * x**p for p, c in enumerate(coefficients)) - y)
            for x, y, w in zip(xs, ys, ws, strict=True)
        ]
        runs = itertools.groupby(range(GRID_POINTS), key=lambda i: errors[i] > 0)
        nodes = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        while len(nodes) > degree + 2:
            nodes.pop(0 if abs(errors[nodes[0]]) < abs(errors[nodes[-1]]) else -1)
    return coefficients, max(map(abs, errors))


def of_root(function: Curve) -> Curve:
    """The same function of z = r^2."""
    return lambda z: function(mp.sqrt(z))


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 2 / t - 2
    return mp.erfc(x) * mp.exp(x * x) / t


# name: (target, weight, low, high, {significant digits to print: degree})
FITS: dict[str, tuple[Curve, Curve, float, float, dict[int, int]]] = {
    "exp": (
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        -0.347, 0.347, {9: 4, 17: 9},
    ),
    "log": (
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        -0.293, 0.4143, {9: 7},
    ),
    "log by quotient": (
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda z: z / 2,
        0, 0.1716**2, {17: 6},
    ),
    "sin": (
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        of_root(lambda r: r**3 / mp.sin(r)),
        0, 0.8**2, {9: 2, 17: 5},
    ),
    "cos": (
        of_root(lambda r: (mp.cos(r) - 1) / r**2),
        of_root(lambda r: r**2 / mp.cos(r)),
        0, 0.8**2, {9: 2, 17: 6},
    ),
    "atan": (
        of_root(lambda t: (mp.atan(t) - t) / t**3),
        of_root(lambda t: t**3 / mp.atan(t)),
        0, 1, {12: 8},
    ),
    "erf": (
        of_root(lambda x: mp.erf(x) / x - 1),
        of_root(lambda x: x / mp.erf(x)),
        0, 1, {9: 5},
    ),
    "erf tail": (
        lambda t: mp.erfc(1 + t) ** 0.25,
        lambda t: 4 * mp.erfc(1 + t) ** 0.75,
        0, 3, {9: 7},
    ),
    "erfc": (scaled_erfc, lambda t: 1 / scaled_erfc(t), 2 / 12.5, 1, {12: 10}),
}  # fmt: skip

if __name__ == "__main__":
    for name, (target, weight, low, high, degrees) in FITS.items():
        for digits, degree in degrees.items():
            coefficients, error = fit(target, weight, low, high, degree)
            print(f"{name}, error {mp.nstr(error, 2)}:")
            print("   ", ", ".join(mp.nstr(c, digits) for c in coefficients))
