"""Matrices that are computed a tile at a time and never held whole unless asked."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime import loops
from anymargin._runtime.memory import spans
from anymargin._runtime.panels import padded
from anymargin._runtime.points import dense
from anymargin._runtime.registers import PANEL
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array, Matrix, Points

# A float32 tile of this shape stays in a core's second-level cache. The width is not a power of
# two, which would map all of a column to the same cache set.
TILE_ROWS, TILE_COLUMNS = 192, 544


class TiledMatrix(ABC):
    """A lazy matrix. Subclasses prepare each side of a tile, and then multiply them out."""

    shape: tuple[int, int]

    @abstractmethod
    def rows(self, index: Array, dtype: Any) -> Points:
        """Whatever `tile` needs to know of these rows."""

    @abstractmethod
    def columns(self, index: Array, dtype: Any) -> Points:
        """Whatever `tile` needs to know of these columns."""

    @abstractmethod
    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        """The entries, as a new C-ordered array of `dtype`."""

    @abstractmethod
    def diagonal(self) -> Array:
        """The diagonal of a square matrix, in float64."""

    def multiply_into(self, out: Array, rows: Points, columns: Points) -> None:
        """`out *= tile`."""
        out *= self.tile(rows, columns, out.dtype)

    def decay(self, rows: Array, columns: Array, dtype: Any = np.float32) -> loops.Decay | None:
        """The block in the form that has a fused loop, if it has that form."""
        return None

    @property
    def cheap(self) -> bool:
        """Whether computing an entry costs about as much as fetching it from main memory."""
        form = self.decay(np.arange(1), np.arange(1))
        return form is not None and form.cost <= 40

    def fill(
        self,
        out: Array,
        rows: tuple[Array, Array],
        columns: tuple[Array, Array],
        threads: int,
        mirror: bool = False,
    ) -> None:
        """Write a block into `out`. Each side is (index here, ascending position in `out`).

        With `mirror` the matrix is symmetric, and the transposed block is written too. Where
        `rows is columns`, that halves the work.
        """
        if not (len(rows[0]) and len(columns[0])):
            return
        form = self.decay(rows[0], columns[0], out.dtype)
        triangle, strips = (
            mirror and rows is columns,
            _strips(len(columns[0]), len(rows[0]), threads),
        )
        if form is not None:
            transpose = mirror and form.cost > 100  # Else computing it again is quicker.

            def fused(span: slice) -> None:
                strip = form.strip(span, span.stop if triangle and transpose else None)
                loops.place_strip(strip, rows[1], columns[1][span], transpose, out)

            parallel_map(fused, strips[::-1], threads)
            if mirror and not (transpose or triangle):
                self.fill(out, columns, rows, threads)
            return
        row_spans = spans(len(rows[0]), TILE_ROWS)
        prepared = [self.rows(rows[0][span], out.dtype) for span in row_spans]

        def strip(span: slice) -> None:
            side = self.columns(columns[0][span], out.dtype)
            for row_span, row_side in zip(row_spans, prepared, strict=True):
                if triangle and row_span.start >= span.stop:
                    break
                tile = self.tile(row_side, side, out.dtype)
                # Rows below the diagonal block are another thread's, which may round differently.
                places = rows[1][: span.stop if triangle else None][row_span]
                loops.place(tile, places, columns[1][span], mirror, out)

        parallel_map(strip, strips[::-1], threads)

    def block(
        self, rows: Array | None, columns: Array | None, dtype: Any = np.float64, threads: int = 1
    ) -> Array:
        """The entries at `rows` and `columns`; None means all."""
        rows = np.arange(self.shape[0]) if rows is None else rows
        columns = np.arange(self.shape[1]) if columns is None else columns
        out = np.empty((len(rows), len(columns)), dtype)
        self.fill(out, (rows, np.arange(len(rows))), (columns, np.arange(len(columns))), threads)
        return out

    def symmetric_block(self, index: Array, dtype: Any = np.float64, threads: int = 1) -> Array:
        """`block(index, index)` of a symmetric matrix."""
        out = np.empty((len(index), len(index)), dtype)
        side = (index, np.arange(len(index)))
        self.fill(out, side, side, threads, mirror=True)
        return out

    def combine(
        self,
        rows: Array,
        weights: Matrix,
        columns: Array,
        dtype: Any = np.float64,
        threads: int = 1,
    ) -> Array:
        """`block(rows, columns).T @ weights`, summed in float64.

        `weights` is a vector, or a dense or sparse matrix, with one row for each of `rows`.
        """
        if weights.ndim == 1:
            steps = np.arange(len(rows) + 1, dtype=np.int32)
            parts = steps, np.zeros(len(rows), np.int32), np.ascontiguousarray(weights, np.float64)
            return self._combine(rows, parts, 1, columns, dtype, threads)[:, 0]
        # A weight costs about as much as two in a matrix product, which has a cost of its own.
        stored = weights.nnz if sp.issparse(weights) else weights.size
        if 2 * stored < len(rows) * (weights.shape[1] + 24):
            csr = sp.csr_array(weights, dtype=np.float64)
            parts = np.asarray(csr.indptr, np.int32), np.asarray(csr.indices, np.int32), csr.data
            return self._combine(rows, parts, csr.shape[1], columns, dtype, threads)
        full = dense(weights).astype(dtype, copy=False)
        return self._combine(rows, full, full.shape[1], columns, dtype, threads)

    def _combine(
        self, rows: Array, weights: Any, width: int, columns: Array, dtype: Any, threads: int
    ) -> Array:
        height = TILE_ROWS * max(1, TILE_COLUMNS // max(len(columns), 1))
        fusable = isinstance(weights, tuple) and len(columns) >= PANEL // 2
        form = self.decay(rows, columns, dtype) if fusable else None
        order = None
        if form is not None and len(form.table) > loops.SMALL_TABLE:
            # In the order of their codes, a strip's columns read a short run of each table row.
            order = np.argsort(form.column_codes, kind="stable")
            form = form._replace(right=form.right[order], column_codes=form.column_codes[order])
        row_spans = spans(len(rows), height) if form is None else []
        prepared = [self.rows(rows[span], dtype) for span in row_spans]
        out = np.empty((width, len(columns)))
        if isinstance(weights, tuple):
            weights = loops.by_tile(
                *weights, height if form is None else loops.STRIP_TILE_ROWS, width
            )  # type: ignore[call-arg]

        def strip(span: slice) -> None:
            size = span.stop - span.start
            total = np.zeros((width, size if form is None else padded(size)))
            if form is not None:
                loops.accumulate_strip(form.strip(span), weights, total)
            side = self.columns(columns[span], dtype) if row_spans else None
            for row_span, row_side in zip(row_spans, prepared, strict=True):
                tile = self.tile(row_side, side, dtype)
                if isinstance(weights, tuple):
                    loops.accumulate(tile, row_span.start // height, weights, total)
                else:
                    total += weights[row_span].T @ tile
            out[:, span if order is None else order[span]] = total[:, :size]

        # A strip's sums should stay in the cache too.
        widest = TILE_COLUMNS if form is None or width <= 100 else 128
        parallel_map(strip, _strips(len(columns), len(rows), threads, widest), threads)
        return out.T


def _strips(columns: int, rows: int, threads: int, widest: int = TILE_COLUMNS) -> list[slice]:
    """Column ranges of about one tile's width, as many as keep the threads evenly busy."""
    count = -(-columns // widest)
    if rows * columns > TILE_ROWS * TILE_COLUMNS:
        count = -(-count // threads) * threads
    return spans(columns, -(-columns // (PANEL * max(count, 1))) * PANEL or 1)


class Table(TiledMatrix):
    """`values[codes][:, codes]`: a symmetric matrix that is held, or one that repeats its rows."""

    def __init__(self, values: Array, codes: Array | None = None) -> None:
        self.values = np.ascontiguousarray(values)
        self.codes = np.arange(len(values)) if codes is None else np.asarray(codes, np.intp)
        self.shape = (len(self.codes), len(self.codes))

    @cached_property
    def single(self) -> Array:
        """The values in float32."""
        return self.values.astype(np.float32, copy=False)

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.codes[index]

    def columns(self, index: Array, dtype: Any) -> Points:
        codes = self.codes[index]
        if len(self.values) > TILE_ROWS:
            return codes
        # Few distinct rows: look the columns up once, not again in every tile.
        return np.ascontiguousarray(self.values[:, codes], dtype=dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        if columns.ndim == 2:
            return columns[rows]
        out = np.empty((len(rows), len(columns)), dtype)
        loops.gather(self.values, rows, columns, out)
        return out

    def multiply_into(self, out: Array, rows: Points, columns: Points) -> None:
        if columns.ndim == 2:
            loops.multiply_rows(columns, rows, out)
        else:
            loops.multiply_gathered(self.values, rows, columns, out)

    def diagonal(self) -> Array:
        return self.values.diagonal()[self.codes].astype(np.float64)


class Subset(TiledMatrix):
    """`matrix[index][:, index]`."""

    def __init__(self, matrix: TiledMatrix, index: Array) -> None:
        self.matrix, self.index = matrix, index
        self.shape = (len(index), len(index))

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.matrix.rows(self.index[index], dtype)

    def columns(self, index: Array, dtype: Any) -> Points:
        return self.matrix.columns(self.index[index], dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return self.matrix.tile(rows, columns, dtype)

    def multiply_into(self, out: Array, rows: Points, columns: Points) -> None:
        self.matrix.multiply_into(out, rows, columns)

    def diagonal(self) -> Array:
        return self.matrix.diagonal()[self.index]

    def decay(self, rows: Array, columns: Array, dtype: Any = np.float32) -> loops.Decay | None:
        return self.matrix.decay(self.index[rows], self.index[columns], dtype)


class Hadamard(TiledMatrix):
    """The elementwise product `(first + shift) * second`."""

    def __init__(self, first: TiledMatrix, second: TiledMatrix, shift: float = 0.0) -> None:
        self.first, self.second, self.shift = first, second, shift
        self.shape = first.shape

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.first.rows(index, dtype), self.second.rows(index, dtype)

    def columns(self, index: Array, dtype: Any) -> Points:
        return self.first.columns(index, dtype), self.second.columns(index, dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        out = self.first.tile(rows[0], columns[0], dtype)
        if self.shift:
            out += self.shift
        self.second.multiply_into(out, rows[1], columns[1])
        return out

    def diagonal(self) -> Array:
        return (self.first.diagonal() + self.shift) * self.second.diagonal()

    def decay(self, rows: Array, columns: Array, dtype: Any = np.float32) -> loops.Decay | None:
        table = self.second
        if self.shift or dtype != np.float32 or not isinstance(table, Table):
            return None
        form = self.first.decay(rows, columns)
        if form is None or form.table.size:
            return None
        return loops.Decay(*form[:4], table.single, table.codes[rows], table.codes[columns])
