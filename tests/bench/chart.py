"""The goals against peers as an SVG bar chart, with a pair of bars for each."""

import math
from html import escape

from .peers import PEERS
from .results import Bound, Goal, show
from .triton import is_triton

COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, MARGIN = 2, 430, 88, 20
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT = 150, 190, 14

# It has a background of its own, because a page's theme need not be the browser's.
STYLE = """
text { font: 12px system-ui, "DejaVu Sans", sans-serif; fill: #1f2328 }
.page { fill: #fff } .title { font-weight: 600; font-size: 13px } .quiet { fill: #59636e }
.ours { fill: #0969da } .theirs { fill: #9aa4af } .met { fill: #1a7f37 } .missed { fill: #cf222e }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .quiet { fill: #9198a1 }
  .ours { fill: #4493f8 } .theirs { fill: #656c76 } .met { fill: #3fb950 } .missed { fill: #f85149 }
}
"""


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def bar(y: int, name: str, value: float, longest: float, style: str) -> str:
    width = max(1, BAR_WIDTH * value / longest)
    return (
        text(0, y + 11, name.partition(",")[0])
        + f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" rx="2" '
        + f'class="{style}"/>'
        + text(LABEL_WIDTH + width + 6, y + 11, show(value))
    )


def panel(goal: Goal, index: int) -> str:
    row, column = divmod(index, COLUMNS)
    better = "more" if goal.bound is Bound.AT_LEAST else "less"
    limit = "at most" if goal.bound is Bound.AT_MOST else "at least"
    longest, right = max(goal.ours, goal.theirs), PANEL_WIDTH - 2 * MARGIN
    parts = [
        f'<g transform="translate({MARGIN + column * PANEL_WIDTH} {MARGIN + row * PANEL_HEIGHT})">',
        text(0, 12, goal.work, "title"),
        text(
            right, 12, f"{show(goal.ratio)}x {goal.verdict}", f"title {goal.verdict.lower()}", "end"
        ),
        text(0, 28, f"{goal.unit}; {better} is better", "quiet"),
        text(right, 28, f"goal: {limit} {goal.target:g}x", "quiet", "end"),
        bar(36, "inferd", goal.ours, longest, "ours"),
        bar(54, goal.rival, goal.theirs, longest, "theirs"),
        "</g>",
    ]
    return "\n".join(parts)


def is_peer(name: str) -> bool:
    return is_triton(name) or name.startswith(tuple(peer.name for peer in PEERS))


def draw(goals: list[Goal]) -> str:
    measured = [goal for goal in goals if math.isfinite(goal.ratio) and is_peer(goal.rival)]
    width = COLUMNS * PANEL_WIDTH
    height = MARGIN + PANEL_HEIGHT * math.ceil(len(measured) / COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">',
        "<title>inferd against its peers, goal by goal</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="6" class="page"/>',
        *(panel(goal, index) for index, goal in enumerate(measured)),
        "</svg>\n",
    ]
    return "\n".join(parts)
