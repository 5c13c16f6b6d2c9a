"""Draws the tutorial's loss curve from its lines "epoch N loss X".

From the root:

    build/tests/docs/manual_code | python3 tests/docs/draw_loss.py > docs/loss.svg
"""

import math
import re
import sys

WIDTH, HEIGHT = 560, 260
LEFT, RIGHT, TOP, BOTTOM = 56, 540, 16, 216


def draw(losses: list[float]) -> str:
    ceiling = math.ceil(max(losses) * 5) / 5

    def x(epoch: int) -> float:
        return LEFT + (RIGHT - LEFT) * epoch / len(losses)

    def y(loss: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * loss / ceiling

    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>']
    for fifths in range(round(ceiling * 5) + 1):
        level = y(fifths / 5)
        parts.append(f'<path d="M{LEFT} {level:.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{LEFT - 18}" y="{level + 4:.1f}">{fifths / 5:.1f}</text>')
    for epoch in range(0, len(losses) + 1, 10):
        parts.append(f'<text x="{x(epoch):.1f}" y="{BOTTOM + 18}">{epoch}</text>')
    parts.append(f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}">Epoch</text>')
    parts.append(f'<text transform="translate(16 {(TOP + BOTTOM) / 2}) rotate(-90)">Loss</text>')
    points = " ".join(f"{x(i + 1):.1f},{y(loss):.1f}" for i, loss in enumerate(losses))
    parts.append(f'<polyline points="{points}" fill="none" stroke="#1f6f9f" stroke-width="2"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle" fill="#333">'
    )
    return "\n".join([head, *parts, "</svg>"])


if __name__ == "__main__":
    found = re.findall(r"^epoch \d+ loss (\S+)$", sys.stdin.read(), re.MULTILINE)
    if not found:
        sys.exit("draw_loss.py: the input has no line of the form 'epoch N loss X'.")
    print(draw([float(loss) for loss in found]))
