"""Inner products and distances between dense rows.

BLAS repacks both sides in every call, which for few columns or rows costs as much as the product,
and it has no distances. Here the right side is packed once, into panels of a few vectors' width.
"""

import numpy as np

from anymargin._runtime.compiled import compiled
from anymargin._runtime.registers import HEIGHT, PANEL, panel_sums
from anymargin._runtime.types import Array


@compiled
def padded(columns: int) -> int:
    """The width of a result with that many columns."""
    return -(-columns // PANEL) * PANEL


@compiled
def aligned(space: Array, rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line, in a flat `space` of at least 16 more entries."""
    skip = (-np.intp(space.ctypes.data) & 63) // space.itemsize
    return space[skip : skip + rows * columns].reshape(rows, columns)


@compiled
def pack(right: Array, index: Array) -> Array:
    """`right[index]` as panels, one above another. The last row fills up the last panel."""
    depth, panels = right.shape[1], padded(index.size) // PANEL
    out = aligned(np.empty(panels * depth * PANEL + 16, right.dtype), panels * depth, PANEL)
    for j in range(panels * PANEL):
        row, top = right[index[min(j, index.size - 1)]], np.uint64(j // PANEL * depth)
        for k in range(depth):
            out[top + np.uint64(k), np.uint64(j % PANEL)] = row[k]
    return out


@compiled
def sums(left: Array, panels: Array, term: int, out: Array) -> None:
    """For each row of `left` and of the packed right side, the sum of `term` over their columns."""
    depth = left.shape[1]
    if len(out) < len(left) or out.shape[1] * depth < len(panels) * PANEL:
        raise ValueError("The result has no room for whole panels.")
    for number in range(len(panels) // max(depth, 1)):
        for row in range(0, len(left), HEIGHT):
            panel_sums(left, panels, out, row, number * depth, number * PANEL, term)


def all_sums(left: Array, right: Array, term: int) -> Array:
    """A new array of those sums, for a right side that is used once."""
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"Rows of {left.shape[1]} and of {right.shape[1]} columns do not pair up.")
    out = np.zeros((len(left), padded(len(right))), left.dtype)
    sums(left, pack(right, np.arange(len(right))), term, out)
    return out[:, : len(right)]
