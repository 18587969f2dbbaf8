"""Compiled loops over rows that are outer products, and the layout that they read.

Row i is `u_i x_i'`, with u sparse and x dense or sparse. It meets a flat weight vector through one
*entry* for each non-zero of u_i. Entry k pairs the t-th stored value of x_i with the weight at
`base[k] + places[offset[k] + t]`, or at `base[k] + t` where x is dense. That one rule covers
plain rows, a full weight matrix, and one that keeps only the weights that some row touches.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from anymargin._runtime.compiled import compiled, inlined
from anymargin._runtime.types import Array


class Rows(NamedTuple):
    """The layout. Positions are unsigned, which spares Numba's test for negative indices."""

    starts: Array  # (m + 1,) uint64: where each x_i begins in `values`
    values: Array
    places: Array  # uint32; empty where x is dense
    entries: Array  # (m + 1,) uint64: the first entry of each row
    base: Array  # uint64
    offset: Array  # uint64
    read: Array  # the entry's factor in products
    write: Array  # its factor in updates


def _prefetch_hint(context: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data.
        return context.get_dummy_value()

    return types.void(array, position), generate


_prefetch = intrinsic(_prefetch_hint)


@inlined
def _fetch(rows: Rows, box: Array, alpha: Array, next_row: int, row_after: int) -> None:
    """Start loading the next row, and what will locate the one after.

    In random order, waiting for memory would otherwise take half of a pass.
    """
    _prefetch(rows.starts, row_after)
    _prefetch(rows.entries, row_after)
    _prefetch(alpha, next_row)
    _prefetch(box, 5 * next_row)
    _prefetch(box, 5 * next_row + 4)
    entry = np.int64(rows.entries[next_row])
    _prefetch(rows.base, entry)
    _prefetch(rows.offset, entry)
    _prefetch(rows.read, entry)
    _prefetch(rows.write, entry)
    first = np.int64(rows.starts[next_row])
    last = min(np.int64(rows.starts[next_row + 1]), first + 256)
    for k in range(first, last, 8):
        _prefetch(rows.values, k)
    for k in range(first, last if rows.places.size else first, 16):
        _prefetch(rows.places, k)


@inlined
def _product(rows: Rows, i: Any, weights: Array) -> float:
    values, index = rows.values, rows.places
    first = rows.starts[i]
    size = rows.starts[i + 1] - first
    total = 0.0
    for k in range(rows.entries[i], rows.entries[i + 1]):
        if rows.read[k] == 0.0:
            continue
        base, offset, part = rows.base[k], rows.offset[k], 0.0
        if index.size:
            for t in range(size):
                part += values[first + t] * weights[base + index[offset + t]]
        else:
            for t in range(size):
                part += values[first + t] * weights[base + t]
        total += rows.read[k] * part
    return total


@inlined
def _add(rows: Rows, i: Any, step: float, weights: Array, sums: Array, link: Array) -> None:
    values, index = rows.values, rows.places
    first = rows.starts[i]
    size = rows.starts[i + 1] - first
    for k in range(rows.entries[i], rows.entries[i + 1]):
        base, offset, factor = rows.base[k], rows.offset[k], step * rows.write[k]
        if factor == 0.0:
            continue
        if link.size:
            for t in range(size):
                j = base + index[offset + t] if index.size else base + t
                total = sums[j] + factor * values[first + t]
                sums[j] = total
                excess = total - min(max(total, -link[j, 1]), link[j, 1])
                weights[j] = min(max(excess * link[j, 0], link[j, 2]), link[j, 3])
        elif index.size:
            for t in range(size):
                weights[base + index[offset + t]] += factor * values[first + t]
        else:
            for t in range(size):
                weights[base + t] += factor * values[first + t]


@compiled
def products(rows: Rows, first: int, last: int, weights: Array, out: Array) -> None:
    """`out[i]` = row i times the weights, for i from `first` to `last`."""
    for i in range(first, last):
        out[i] = _product(rows, i, weights)


@compiled
def add_rows(
    rows: Rows, first: int, last: int, steps: Array, weights: Array, sums: Array, link: Array
) -> None:
    """Add `steps[i]` times row i to the weights, for i from `first` to `last`."""
    for i in range(first, last):
        if steps[i] != 0.0:
            _add(rows, i, steps[i], weights, sums, link)


@compiled
def squared_lengths(rows: Rows, link: Array) -> Array:
    """The diagonal of Q, each weight counted by the slope of its link."""
    out = np.zeros(rows.starts.size - 1)
    values, index = rows.values, rows.places
    for i in range(out.size):
        first = rows.starts[i]
        size = rows.starts[i + 1] - first
        length = 0.0
        for t in range(size):
            length += values[first + t] ** 2
        for k in range(rows.entries[i], rows.entries[i + 1]):
            if link.size:
                length = 0.0
                for t in range(size):
                    j = rows.base[k] + (index[rows.offset[k] + t] if index.size else t)
                    length += values[first + t] ** 2 * link[j, 0]
            out[i] += rows.read[k] * rows.write[k] * length
    return out


@compiled
def shuffle(items: Array, count: int, seed: Array) -> None:
    """Shuffle the first `count` items, advancing the xorshift generator in `seed[0]`."""
    state = seed[0]
    for k in range(count - 1, 0, -1):
        state ^= state << np.uint64(13)
        state ^= state >> np.uint64(7)
        state ^= state << np.uint64(17)
        other = ((state >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
        items[k], items[other] = items[other], items[k]
    seed[0] = state


#: The slots of `sweep`'s state.
CURSOR, KEPT, COUNT, WORST, MARGIN, WORK, GAIN = range(7)


@compiled
def sweep(
    rows: Rows,
    box: Array,
    alpha: Array,
    weights: Array,
    sums: Array,
    link: Array,
    active: Array,
    state: Array,
    seed: Array,
    target: float,
    work_limit: float,
) -> bool:
    """Coordinate steps on `active` in random order, resumable from `state`.

    Each row of `box` is (linear, lower, upper, ridge, curvature). Slopes are judged against the
    last pass's worst violation: a coordinate that is pressed hard against a bound leaves `active`,
    and a tiny violation is not worth an update. Returns True once a pass sees no violation above
    `target`, or False as soon as the work reaches `work_limit`.
    """
    cursor, kept, count = int(state[CURSOR]), int(state[KEPT]), int(state[COUNT])
    worst, margin, work, gain = state[WORST], state[MARGIN], state[WORK], state[GAIN]
    reached = count == 0
    while work < work_limit and not reached:
        if cursor == 0:
            shuffle(active, count, seed)
        i = active[cursor]
        cursor += 1
        if cursor + 1 < count:
            _fetch(rows, box, alpha, active[cursor], active[cursor + 1])
        old, lower, upper, curvature = alpha[i], box[i, 1], box[i, 2], box[i, 4]
        slope = _product(rows, i, weights) + box[i, 3] * old - box[i, 0]
        size = (rows.starts[i + 1] - rows.starts[i]) * (rows.entries[i + 1] - rows.entries[i])
        work += size + 20.0
        blocked = (slope >= 0.0 and old <= lower) or (slope <= 0.0 and old >= upper)
        if not blocked or abs(slope) <= 0.3 * margin:
            active[kept] = i
            kept += 1
        worst = worst if blocked else max(worst, abs(slope))
        if not blocked and abs(slope) > 0.015 * margin:
            new = min(max(old - slope / curvature, lower), upper)
            if new != old and np.isfinite(new):
                alpha[i] = new
                gain -= (new - old) * (slope + 0.5 * curvature * (new - old))
                _add(rows, i, new - old, weights, sums, link)
        if cursor == count:
            reached = worst <= target
            cursor, kept, count, worst, margin = 0, 0, kept, 0.0, worst
    state[CURSOR], state[KEPT], state[COUNT] = cursor, kept, count
    state[WORST], state[MARGIN], state[WORK], state[GAIN] = worst, margin, work, gain
    return reached


@compiled
def descend(
    rows: Rows, order: Array, table: Array, point: Array, weights: Array, sums: Array, link: Array
) -> float:
    """One proximal step on each coordinate in `order`. Returns the largest, in units of slope.

    Each row of `table` is (linear, lower, upper, ridge, curvature, threshold), for the same place
    in `order` and in `point`.
    """
    worst = 0.0
    for k in range(order.size):
        old, curvature, threshold = point[k], table[k, 4], table[k, 5]
        slope = _product(rows, order[k], weights) + table[k, 3] * old - table[k, 0]
        pull = old * curvature - slope
        pull -= min(max(pull, -threshold), threshold)
        new = min(max(pull / curvature if pull != 0.0 else 0.0, table[k, 1]), table[k, 2])
        if new != old and np.isfinite(new):
            point[k] = new
            worst = max(worst, abs(new - old) * curvature)
            _add(rows, order[k], new - old, weights, sums, link)
    return worst


@compiled
def pack_weights(
    rows: Rows, owner: Array, by_node: Array, node_starts: Array, offset: Array, width: int
) -> tuple[Array, Array, Array]:
    """Number the weights that some entry touches, node by node.

    `by_node` lists the entries, grouped at `node_starts`, and `owner` gives each one's row.
    Returns the new `places`, laid out at `offset`, and the weights' CSR indptr and columns.
    """
    index = np.empty(offset[-1], np.uint32)
    columns = np.empty(offset[-1], np.uint32)
    indptr = np.zeros(node_starts.size, np.int64)
    place = np.full(width, -1, np.int64)
    count = 0
    for node in range(node_starts.size - 1):
        for k in by_node[node_starts[node] : node_starts[node + 1]]:
            first = rows.starts[owner[k]]
            for t in range(rows.starts[owner[k] + 1] - first):
                column = rows.places[first + t]
                if place[column] < indptr[node]:
                    place[column] = count
                    columns[count] = column
                    count += 1
                index[offset[k] + t] = place[column]
        indptr[node + 1] = count
    return index, indptr, columns[:count].copy()


@compiled
def repeats_an_index(indptr: Array, indices: Array, width: int) -> bool:
    """Whether any row of a CSR matrix stores a column twice. Far quicker than sorting it."""
    seen = np.full(width, -1, np.int32)
    for i in range(indptr.size - 1):
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            if seen[indices[k]] == i:
                return True
            seen[indices[k]] = i
    return False
