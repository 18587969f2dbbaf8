"""The hierarchy as a picture: levels from left to right, each node beside its children."""

from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin.report.outcomes import LabelOutcome
from anymargin.report.style import INK, LITERAL, clip

_FONT_POINTS = 8


def layout(parents: list[int], rows: Array) -> tuple[Array, Array]:
    """Each node's top and height on a scale of 0 to 1. Parents come before their children.

    A node is as high as it has rows, or as its children together if they share rows.
    """
    # The last entry stands for the root, which is the parent -1.
    heights, below = np.zeros(len(parents)), np.zeros(len(parents) + 1)
    for node in reversed(range(len(parents))):
        heights[node] = max(rows[node], below[node])
        below[parents[node]] += heights[node]
    tops, free = np.zeros(len(parents)), np.zeros(len(parents) + 1)
    for node, parent in enumerate(parents):
        tops[node] = free[node] = free[parent]
        free[parent] += heights[node]
    total = max(below[-1], 1)
    return tops / total, heights / total


def hierarchy(ax: Any, outcome: LabelOutcome) -> None:
    """Colour each node by the share of its test rows that the model did not send there."""
    from matplotlib.collections import PolyCollection

    tops, heights = layout(outcome.nodes.parents, outcome.tested)
    shown = np.flatnonzero(outcome.tested)
    tops, heights, depths = tops[shown], heights[shown], np.array(outcome.nodes.depths)[shown]
    errors = 1 - outcome.found[shown] / outcome.tested[shown]
    deepest = int(depths.max(initial=1))
    width, height = ax.get_position().size * ax.figure.get_size_inches() * 72
    corners = [
        [(x - 0.5, top), (x + 0.48, top), (x + 0.48, top + size), (x - 0.5, top + size)]
        for x, top, size in zip(depths, tops, heights, strict=True)
    ]
    # An outline would hide a box that is thinner than it.
    roomy = heights * height > 3
    boxes = PolyCollection(
        corners, array=errors, cmap="YlOrRd", edgecolors="white", linewidths=0.6 * roomy
    )
    boxes.set_clim(0, 1)
    ax.add_collection(boxes)
    letters = max(int(width / deepest / (0.62 * _FONT_POINTS)), 3)
    for k in np.flatnonzero(heights * height > 1.15 * _FONT_POINTS):
        name = outcome.nodes.short_names[shown[k]]
        share = f"  {errors[k]:.0%}" if letters > 14 else ""
        ax.text(
            depths[k] - 0.47,
            tops[k] + heights[k] / 2,
            clip(name, letters - len(share)) + share,
            va="center",
            fontsize=_FONT_POINTS,
            color="white" if errors[k] > 0.6 else INK,
            **LITERAL,
        )
    ax.set(xlim=(0.5, deepest + 0.5), ylim=(1, 0), yticks=[], xlabel="level")
    ax.set_xticks(range(1, deepest + 1, deepest // 25 + 1))
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(boxes, ax=ax, shrink=0.5, pad=0.01, label="test rows missed")
    bar.set_ticks([0, 0.5, 1], labels=["0%", "50%", "100%"])
