"""Compiled loops over one tile."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from anymargin._runtime.compiled import compiled
from anymargin._runtime.types import Array


def _reinterpret(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return target(source), generate


def _float_from_bits(context: Any, bits: Any) -> Any:
    from numba import float32, float64

    return _reinterpret(bits, float32 if bits.bitwidth == 32 else float64)


_from_bits = intrinsic(_float_from_bits)


@compiled
def _exp32(source: Array, factor: Any, out: Array) -> None:
    # 2^n from the exponent's bits, times a polynomial in the rest. Unlike libm's, it vectorises.
    one = np.float32(1.0)
    for k in range(out.size):
        x = min(source[k] * factor, np.float32(0.0))
        # Subnormal results would slow every later product, so small values become zero.
        live = x > np.float32(-60.0)
        x = max(x, np.float32(-60.0))
        n = np.floor(x * np.float32(1.442695041) + np.float32(0.5))
        r = x - n * np.float32(0.6931471806)
        p = np.float32(1 / 720) * r + np.float32(1 / 120)
        p = (p * r + np.float32(1 / 24)) * r + np.float32(1 / 6)
        p = ((p * r + np.float32(0.5)) * r + one) * r + one
        value = p * _from_bits(np.int32((np.int32(n) + np.int32(127)) << np.int32(23)))
        out[k] = value if live else np.float32(0.0)


@compiled
def _exp64(source: Array, factor: Any, out: Array) -> None:
    for k in range(out.size):
        x = min(source[k] * factor, 0.0)
        live = x > -600.0
        x = max(x, -600.0)
        n = np.floor(x * 1.4426950408889634 + 0.5)
        r = x - n * 0.6931471805599453
        p = ((1 / 479001600) * r + 1 / 39916800) * r + 1 / 3628800
        p = ((p * r + 1 / 362880) * r + 1 / 40320) * r + 1 / 5040
        p = ((p * r + 1 / 720) * r + 1 / 120) * r + 1 / 24
        p = (((p * r + 1 / 6) * r + 0.5) * r + 1.0) * r + 1.0
        value = p * _from_bits((np.int64(n) + 1023) << 52)
        out[k] = value if live else 0.0


def decay(exponents: Array, factor: float, dtype: Any) -> Array:
    """A new array `exp(min(factor * exponents, 0))`."""
    source = np.ascontiguousarray(exponents, dtype=dtype)
    out = np.empty(source.shape, dtype)
    loop = _exp32 if out.dtype == np.float32 else _exp64
    loop(source.reshape(-1), out.dtype.type(factor), out.reshape(-1))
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
        for j in range(target.size):
            target[j] *= source[j]


@compiled
def accumulate(tile: Array, indptr: Array, indices: Array, weights: Array, out: Array) -> None:
    """`out += W.T @ tile` in float64, for the CSR matrix W with one row per row of the tile."""
    for i in range(tile.shape[0]):
        source = tile[i]
        for k in range(indptr[i], indptr[i + 1]):
            target, weight = out[indices[k]], weights[k]
            for j in range(source.size):
                target[j] += weight * source[j]


@compiled
def place(tile: Array, rows: Array, columns: Array, mirror: bool, out: Array) -> None:
    """`out[rows, columns] = tile` for ascending `columns`, and its transpose with `mirror`."""
    first = columns[0]
    run = columns[-1] - first == columns.size - 1
    for i in range(rows.size):
        source = tile[i]
        if run:
            target = out[rows[i], first : first + columns.size]
            for j in range(source.size):
                target[j] = source[j]
        else:
            for j in range(source.size):
                out[rows[i], columns[j]] = source[j]
    if mirror:
        for j in range(columns.size):
            target = out[columns[j]]
            for i in range(rows.size):
                target[np.uint64(rows[i])] = tile[i, j]


class Decay(NamedTuple):
    """The float32 block `exp(min(factor * left @ right.T, 0))`, times a table if it has one.

    That is `table[row_codes][:, column_codes]`.
    """

    left: Array
    right: Array
    factor: float
    table: Array = np.empty((0, 0), np.float32)
    row_codes: Array = np.empty(0, np.intp)
    column_codes: Array = np.empty(0, np.intp)

    def strip(self, span: slice) -> tuple[Any, ...]:
        """Some of its columns, as the compiled loops take them."""
        codes, table = self.column_codes[span], self.table
        if 0 < len(table) <= 64:
            codes, table = codes[:0], np.ascontiguousarray(table[:, codes])
        right = np.ascontiguousarray(self.right[span].T)
        return self.left, right, np.float32(self.factor), table, self.row_codes, codes


# With few features a tile takes microseconds, less than handing the GIL to another thread. So
# the loops below run a whole strip of tiles, each small enough for the first-level cache.
_HEIGHT = 48


@compiled
def _decay_tile(strip: Any, start: int, work: Array) -> Array:
    left, right, factor, table, row_codes, column_codes = strip
    rows = left[start : start + _HEIGHT]
    exponents, tile = work[0, : len(rows)], work[1, : len(rows)]
    np.dot(rows, right, exponents)
    _exp32(exponents.reshape(-1), factor, tile.reshape(-1))
    if column_codes.size:
        multiply_gathered(table, row_codes[start : start + _HEIGHT], column_codes, tile)
    elif table.size:
        multiply_rows(table, row_codes[start : start + _HEIGHT], tile)
    return tile


@compiled
def accumulate_strip(strip: Any, indptr: Array, indices: Array, weights: Array, out: Array) -> None:
    """`accumulate` over all tiles of a strip."""
    work = np.empty((2, _HEIGHT, out.shape[1]), np.float32)
    for start in range(0, len(strip[0]), _HEIGHT):
        accumulate(_decay_tile(strip, start, work), indptr[start:], indices, weights, out)


@compiled
def place_strip(strip: Any, rows: Array, columns: Array, out: Array) -> None:
    """`place` all tiles of a strip."""
    work = np.empty((2, _HEIGHT, columns.size), np.float32)
    for start in range(0, rows.size, _HEIGHT):
        tile = _decay_tile(strip, start, work)
        place(tile, rows[start : start + _HEIGHT], columns, rows.size < 0, out)
