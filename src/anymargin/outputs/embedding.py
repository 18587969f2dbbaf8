"""The vectors psi(y) of the distinct outputs."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense, join_columns, row_products, scale_rows, take
from anymargin._runtime.storable import storable
from anymargin._runtime.tiles import Table, TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.products import as_rows, inner_products


@storable
class Embedding:
    """psi_u = vectors[u] + offset, scaled to length 1 if `unit`.

    The shared offset (a mean, or the centre of a simplex) would make sparse vectors dense. So
    models work in *coordinates*: those of `vectors`, then the weight on the offset, then the
    inner product with it. `write[u]` is psi_u in coordinates, and `read[u] @ F` is <psi_u, f>.
    """

    def __init__(self, vectors: Matrix, offset: Array | None = None, unit: bool = False) -> None:
        self.vectors, self.offset, self.unit = vectors, offset, unit

    @property
    def write(self) -> Matrix:
        return self._factors[0]

    @property
    def read(self) -> Matrix:
        return self._factors[1]

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return int(self.vectors.shape[1]) + (0 if self.offset is None else 2)

    @cached_property
    def _factors(self) -> tuple[Matrix, Matrix]:
        write = read = self.vectors
        size = row_products(write, write)
        if self.offset is not None:
            along, ones = write @ self.offset, np.ones(write.shape[0])
            square = float(self.offset @ self.offset)
            write = join_columns([write, np.column_stack([ones, along])])
            read = join_columns([read, np.column_stack([along + square, ones])])
            size = size + square
        if self.unit:
            squares = row_products(read, write)
            factors = np.power(squares, -0.5, out=np.zeros_like(size), where=squares > 1e-12 * size)
            write = scale_rows(write, factors)
            read = write if self.offset is None else scale_rows(read, factors)
        return write, read

    def vector(self, F: Array) -> Array:
        """Coordinates as explicit vectors."""
        return F if self.offset is None else F[:, :-2] + F[:, -2:-1] * self.offset

    def gram(self, codes: Array, budget: int) -> TiledMatrix:
        """<psi, psi> between the outputs at `codes`."""
        used, inverse = np.unique(codes, return_inverse=True)
        if len(used) <= 192 or (self.width > 64 and 8 * len(used) ** 2 < min(budget / 10, 5e7)):
            return Table(dense(self.read[used] @ self.write[used].T), inverse)
        return _Factored(self.read[codes], self.write[codes])


class _Factored(TiledMatrix):
    """`read @ write.T`."""

    def __init__(self, read: Matrix, write: Matrix) -> None:
        self.read, self.write = read, write
        self.shape = (read.shape[0], read.shape[0])

    def rows(self, index: Array, dtype: Any) -> Points:
        return as_rows(take(self.read, index), dtype)

    def columns(self, index: Array, dtype: Any) -> Points:
        return as_rows(take(self.write, index), dtype)

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        return inner_products(rows, columns, dtype)

    def diagonal(self) -> Array:
        return row_products(self.read, self.write)


def identity(size: int) -> Matrix:
    """The sparse identity matrix."""
    return sp.eye_array(size, format="csr")


def distinct_rows(matrix: Matrix) -> tuple[Matrix, Array]:
    """The distinct rows of a sparse 0/1 matrix with sorted indices, and which each row is."""
    seen: dict[bytes, int] = {}
    whole, ends = matrix.indices.tobytes(), matrix.indices.itemsize * matrix.indptr.astype(np.intp)
    codes = np.array([seen.setdefault(whole[a:b], len(seen)) for a, b in pairwise(ends.tolist())])
    return matrix[np.unique(codes, return_index=True)[1]], codes
