"""Draws speed-ups as an SVG bar chart, on a logarithmic axis that starts at parity."""

import math

LEFT, WIDTH, ROW, TOP = 100, 480, 28, 40
TICKS = (1, 2, 5, 10, 20, 50, 100)


def x_of(speedup: float) -> float:
    return LEFT + WIDTH * math.log(min(max(speedup, 1), TICKS[-1])) / math.log(TICKS[-1])


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def draw(title: str, speedups: dict[str, float]) -> str:
    bottom = TOP + ROW * len(speedups)
    size = f'width="{LEFT + WIDTH + 60}" height="{bottom + 30}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
        text(LEFT, 22, "start", title),
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(tick), bottom + 18, "middle", f"{tick}&#215;"))
    for row, (name, speedup) in enumerate(speedups.items()):
        top, end = TOP + ROW * row + 5, x_of(speedup)
        parts.append(f'<path d="M{LEFT} {top}H{end:.0f}v18H{LEFT}z" fill="#2a6f97"/>')
        parts.append(text(LEFT - 8, top + 14, "end", name))
        parts.append(text(end + 6, top + 14, "start", f"{speedup:.2f}&#215;"))
    return "\n".join([*parts, "</svg>", ""])
