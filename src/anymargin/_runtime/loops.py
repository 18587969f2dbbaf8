"""Compiled loops over one tile."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from anymargin._runtime.compiled import by_precision, compiled
from anymargin._runtime.panels import aligned, pack, padded, sums
from anymargin._runtime.registers import PRODUCT, weighted_sum
from anymargin._runtime.types import Array


def _reinterpret(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return target(source), generate


def _float_from_bits(context: Any, bits: Any) -> Any:
    return _reinterpret(bits, types.float32 if bits.bitwidth == 32 else types.float64)


def _bits_of_float(context: Any, value: Any) -> Any:
    return _reinterpret(value, types.int32 if value.bitwidth == 32 else types.int64)


_from_bits = intrinsic(_float_from_bits)
#: A float's bits as an integer. Non-negative floats keep their order, and integer maxima vectorise.
bits_of = intrinsic(_bits_of_float)


def _exp32(x: Any) -> Any:
    # 2^n from the exponent's bits, times a polynomial in the rest. Unlike libm's, it vectorises.
    one = np.float32(1.0)
    # Subnormal results would slow every later product, so small values become zero.
    live = x > np.float32(-60.0)
    x = max(min(x, np.float32(0.0)), np.float32(-60.0))
    n = np.floor(x * np.float32(1.442695041) + np.float32(0.5))
    r = x - n * np.float32(0.6931471806)
    p = np.float32(1 / 720) * r + np.float32(1 / 120)
    p = (p * r + np.float32(1 / 24)) * r + np.float32(1 / 6)
    p = ((p * r + np.float32(0.5)) * r + one) * r + one
    value = p * _from_bits(np.int32((np.int32(n) + np.int32(127)) << np.int32(23)))
    return value if live else np.float32(0.0)


def _exp64(x: Any) -> Any:
    live = x > -600.0
    x = max(min(x, 0.0), -600.0)
    n = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - n * 0.6931471805599453
    p = ((1 / 479001600) * r + 1 / 39916800) * r + 1 / 3628800
    p = ((p * r + 1 / 362880) * r + 1 / 40320) * r + 1 / 5040
    p = ((p * r + 1 / 720) * r + 1 / 120) * r + 1 / 24
    p = (((p * r + 1 / 6) * r + 0.5) * r + 1.0) * r + 1.0
    value = p * _from_bits((np.int64(n) + 1023) << 52)
    return value if live else 0.0


_exp = by_precision(_exp32, _exp64)


@compiled
def _decay(values: Array, factor: float) -> None:
    rate = values.dtype.type(factor)
    for k in range(values.size):
        values[k] = _exp(values[k] * rate)


def decay(exponents: Array, factor: float, dtype: Any) -> Array:
    """`exp(min(factor * exponents, 0))`, in place if the exponents' type and layout allow."""
    if exponents.dtype != dtype:  # The product may be within its range where the factors are not.
        with np.errstate(over="ignore"):
            product = np.empty(exponents.shape, dtype)
            exponents, factor = np.multiply(exponents, factor, product, dtype=np.float64), 1.0
    out = np.require(exponents, dtype, ["C", "W"])
    _decay(out.reshape(-1), float(factor))
    return out


@compiled
def gather(table: Array, rows: Array, columns: Array, out: Array) -> None:
    """`out = table[rows][:, columns]`."""
    for i in range(rows.size):
        source, target = table[rows[i]], out[i]
        for j in range(columns.size):
            target[j] = source[np.uint64(columns[j])]


@compiled
def multiply_gathered(table: Array, rows: Array, columns: Array, out: Array) -> None:
    """`out *= table[rows][:, columns]`."""
    for i in range(rows.size):
        source, target = table[rows[i]], out[i]
        for j in range(columns.size):
            target[j] *= source[np.uint64(columns[j])]


@compiled
def multiply_rows(table: Array, rows: Array, out: Array) -> None:
    """`out *= table[rows]`."""
    for i in range(rows.size):
        source, target = table[rows[i]], out[i]
        for j in range(source.size):
            target[j] *= source[j]


@compiled
def add_rows(matrix: Array, rows: Array, weights: Array, out: Array) -> None:
    """`out += weights @ matrix[rows]`, in float64 but for short runs of rows."""
    target = out.reshape(1, -1)
    for first in range(0, rows.size, 16):
        weighted_sum(matrix, rows, weights, target, first, min(first + 16, rows.size), 0)


@compiled
def by_tile(indptr: Array, indices: Array, weights: Array, height: int, width: int) -> Any:
    """The entries of a CSR matrix in runs that share a tile of `height` rows and a column.

    Returns each tile's first run; each run's column and first entry; and each entry's row in its
    tile and its weight.
    """
    size, total = indptr.size - 1, indptr[-1]
    tiles = np.zeros(-(-size // height) + 1, np.intp)
    columns, starts = np.empty(total, np.intp), np.zeros(total + 1, np.intp)
    rows, values = np.empty(total, np.intp), np.empty(total)
    counts, runs = np.zeros(width, np.intp), 0
    for tile in range(tiles.size - 1):
        first, last = tile * height, min((tile + 1) * height, size)
        for k in range(indptr[first], indptr[last]):
            if counts[indices[k]] == 0:
                columns[runs] = indices[k]
                runs += 1
            counts[indices[k]] += 1
        for run in range(tiles[tile], runs):
            starts[run + 1] = starts[run] + counts[columns[run]]
            counts[columns[run]] = starts[run]
        for i in range(first, last):
            for k in range(indptr[i], indptr[i + 1]):
                rows[counts[indices[k]]], values[counts[indices[k]]] = i - first, weights[k]
                counts[indices[k]] += 1
        for run in range(tiles[tile], runs):
            counts[columns[run]] = 0
        tiles[tile + 1] = runs
    return tiles, columns, starts, rows, values


@compiled
def accumulate(tile: Array, number: int, runs: Any, out: Array) -> None:
    """`out += W.T @ tile`, for the rows of W that `by_tile` gave this tile's number."""
    tiles, columns, starts, rows, values = runs
    for run in range(tiles[number], tiles[number + 1]):
        first, last = starts[run], starts[run + 1]
        while first < last:  # A narrow tile is tall, and float32 loses too much over a long sum.
            weighted_sum(tile, rows, values, out, first, min(first + 64, last), columns[run])
            first += 64


@compiled
def place(tile: Array, rows: Array, columns: Array, mirror: bool, out: Array) -> None:
    """`out[rows, columns] = tile` for ascending `columns`, and its transpose with `mirror`."""
    first = columns[0]
    run = columns[-1] - first == columns.size - 1
    for i in range(rows.size):
        source = tile[i]
        if run:
            target = out[rows[i], first : first + columns.size]
            for j in range(columns.size):
                target[j] = source[j]
        else:
            for j in range(columns.size):
                out[rows[i], columns[j]] = source[j]
    if mirror:
        for j in range(columns.size):
            target = out[columns[j]]
            for i in range(rows.size):
                target[np.uint64(rows[i])] = tile[i, j]


#: The most rows of a table whose columns are looked up once for a whole strip.
SMALL_TABLE = 64


class Decay(NamedTuple):
    """The block `exp(min(factor * d, 0))`, times a table if it has one.

    d sums `term` over the columns of `left` and `right`. The table is
    `table[row_codes][:, column_codes]`.
    """

    left: Array
    right: Array
    factor: float
    term: int = PRODUCT
    table: Array = np.empty((0, 0), np.float32)
    row_codes: Array = np.empty(0, np.intp)
    column_codes: Array = np.empty(0, np.intp)

    def strip(self, span: slice, height: int | None = None) -> tuple[Any, ...]:
        """Some of its columns and its first `height` rows, as the compiled loops take them."""
        codes, table = self.column_codes[span], self.table
        if 0 < len(table) <= SMALL_TABLE:
            codes, table = codes[:0], np.ascontiguousarray(table[:, codes])
        sides = self.left[:height], self.right[span]
        return *sides, self.factor, self.term, table, self.row_codes, codes

    @property
    def cost(self) -> int:
        """Multiply-adds in float32 that take as long as one entry's d."""
        return int(self.left.shape[1] * (1 + (self.term != PRODUCT)) * self.left.itemsize // 4)


@compiled
def decay_rows(rows: Array, panels: Array, factor: float, term: int, out: Array) -> None:
    """A `Decay` without its table, from its left side and its packed right side."""
    sums(rows, panels, term, out)
    _decay(out.reshape(-1), factor)


# A tile takes microseconds, less than handing the GIL to another thread. So the loops below run a
# whole strip of tiles of this height.
STRIP_TILE_ROWS = 48


@compiled
def _prepare(strip: Any) -> tuple[Array, Array]:
    right = strip[1]
    width = padded(len(right))
    work = np.empty(STRIP_TILE_ROWS * width + 16, right.dtype)
    return pack(right, np.arange(len(right))), aligned(work, STRIP_TILE_ROWS, width)


@compiled
def _decay_tile(strip: Any, start: int, panels: Array, work: Array) -> Array:
    left, _, factor, term, table, row_codes, column_codes = strip
    stop = min(start + len(work), len(left))
    tile = work[: stop - start]
    decay_rows(left[start:stop], panels, factor, term, tile)
    if column_codes.size:
        multiply_gathered(table, row_codes[start:stop], column_codes, tile)
    elif table.size:
        multiply_rows(table, row_codes[start:stop], tile)
    return tile


@compiled
def accumulate_strip(strip: Any, runs: Any, out: Array) -> None:
    """`accumulate` over all tiles of a strip."""
    panels, work = _prepare(strip)
    for start in range(0, len(strip[0]), len(work)):
        accumulate(_decay_tile(strip, start, panels, work), start // len(work), runs, out)


@compiled
def place_strip(strip: Any, rows: Array, columns: Array, mirror: bool, out: Array) -> None:
    """`place` all tiles of a strip."""
    panels, work = _prepare(strip)
    for start in range(0, len(strip[0]), len(work)):
        tile = _decay_tile(strip, start, panels, work)
        place(tile, rows[start : start + len(tile)], columns, mirror, out)
