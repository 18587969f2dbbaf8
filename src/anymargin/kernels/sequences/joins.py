"""Inner products of sparse rows whose columns are too many to list, by a hash join."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.types import Array, Matrix

#: Features are named by non-negative integers below this.
KEYS = 2**62


class KeyedRows:
    """Rows of (key, value) pairs, which build their inverted index when first used as queries."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    @classmethod
    def of(cls, indptr: Array, keys: Array, values: Array) -> "KeyedRows":
        """From the three arrays of a CSR layout. Keys are distinct within a row, in any order."""
        return cls(sp.csr_array((values, keys, indptr), shape=(len(indptr) - 1, KEYS)))

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __getitem__(self, rows: Array | slice) -> "KeyedRows":
        return KeyedRows(self.matrix[np.arange(len(self))[rows]])

    @cached_property
    def by_row(self) -> tuple[Array, Array, Array]:
        indptr, keys = (
            a.astype(np.int64, copy=False) for a in (self.matrix.indptr, self.matrix.indices)
        )
        return indptr, keys, self.matrix.data

    @cached_property
    def by_key(self) -> tuple[Array, ...]:
        return _invert(*self.by_row)

    @cached_property
    def dense(self) -> Array | None:
        """Keys by rows, if that is full enough for a matrix product to beat the join."""
        _, _, starts, members, values = self.by_key
        shape = (len(starts) - 1, len(self))
        if len(self) < 32 or shape[0] > 20_000 or 8 * len(values) < shape[0] * shape[1]:
            return None
        return sp.csr_array((values, members, starts), shape=shape).toarray()

    def products(self, references: "KeyedRows", dtype: Any) -> Array:
        """`references @ self.T`."""
        if self.dense is not None:
            aligned = np.zeros((len(references), len(self.dense)))
            _scatter(references.by_row, self.by_key, aligned)
            return (aligned @ self.dense).astype(dtype, copy=False)
        out = np.zeros((len(references), len(self)))
        _join(references.by_row, self.by_key, out)
        return out.astype(dtype, copy=False)


@compiled
def empty_table(entries: int) -> Array:
    """Slots for `find`: a power of two, at most half of which will be used."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return np.full(size, -1, np.int32)


@compiled
def find(table: Array, keys: Array, key: Any) -> Any:
    """The slot that holds the position of `key` in `keys`, or the free slot where it would go."""
    mask = np.uint64(table.size - 1)
    slot = ((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while table[slot] >= 0 and keys[np.uint32(table[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled
def _invert(indptr: Array, keys: Array, values: Array) -> Any:
    table = empty_table(2 * keys.size)
    distinct = np.empty(keys.size, np.int64)
    numbers = np.empty(keys.size, np.int32)
    starts = np.zeros(keys.size + 2, np.int64)
    count = 0
    for k in range(keys.size):
        slot = find(table, distinct, keys[k])
        if table[slot] < 0:
            table[slot], distinct[count] = count, keys[k]
            count += 1
        numbers[k] = table[slot]
        starts[numbers[k] + 2] += 1
    for number in range(count):
        starts[number + 2] += starts[number + 1]
    members = np.empty(keys.size, np.uint32)
    entries = np.empty(keys.size)
    for row in range(indptr.size - 1):
        for k in range(indptr[row], indptr[row + 1]):
            place = starts[numbers[k] + 1]
            members[place], entries[place] = row, values[k]
            starts[numbers[k] + 1] += 1
    return table, distinct, starts[: count + 1], members, entries


@compiled
def _join(rows: Any, index: Any, out: Array) -> None:
    indptr, keys, values = rows
    table, distinct, starts, members, entries = index
    for i in range(out.shape[0]):
        target = out[i]
        for k in range(indptr[i], indptr[i + 1]):
            number = table[find(table, distinct, keys[k])]
            if number >= 0:
                for p in range(np.uint64(starts[number]), np.uint64(starts[number + 1])):
                    target[members[p]] += values[k] * entries[p]


@compiled
def _scatter(rows: Any, index: Any, out: Array) -> None:
    indptr, keys, values = rows
    for i in range(out.shape[0]):
        for k in range(indptr[i], indptr[i + 1]):
            number = index[0][find(index[0], index[1], keys[k])]
            if number >= 0:
                out[i, number] = values[k]
