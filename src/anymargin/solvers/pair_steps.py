"""The compiled solver for one small box-constrained program, with rows computed on demand.

    minimise 0.5 x'(K + shift)x - linear'x  over  lower <= x <= upper

Each round adds the worst violators to a working set and keeps their rows of K. Steps then move two
members at once, chosen by second-order gain. A kernel has one large eigenvalue, on which single
coordinates zigzag (Steinwart, Hush and Scovel, JMLR 2011).
"""

from typing import Any

import numpy as np

from anymargin._runtime.compiled import compiled, inlined
from anymargin._runtime.loops import add_rows, bits_of, decay_rows, gather
from anymargin._runtime.panels import aligned, pack, padded
from anymargin._runtime.types import Array

# A member's slot rides in the low bits of its key, so that one integer maximum finds both.
_MOST_MEMBERS = 4096


@compiled
def solve_blocks(
    source: Any, spans: Array, index: Array, state: Array, limits: Any, space: Array
) -> Array:
    """Solve each block, on the rows of K that its span (start, stop) of `index` names.

    `source` is (left, right, factor, term, shift): a `Decay`, or with a factor of 0, K is `left`.
    The rows of `state` are linear, lower, upper, x and the gradient; the last two are results.
    `limits` is the tolerance, and each block's most work and rounds. Returns each block's rounds,
    or -1 if it ran out of those or of `space`; x is then feasible, and the gradient unset.
    So that Ctrl-C is heard, it returns only the first blocks if they took an eighth of that work.
    """
    rounds, spent = np.empty(len(spans), np.intp), 0
    for b in range(rounds.size):
        a, z = spans[b, 0], spans[b, 1]
        box = state[0][a:z], state[1][a:z], state[2][a:z]
        x, gradient = state[3][a:z], state[4][a:z]
        rounds[b], left = _solve(source, index[a:z], box, x, gradient, limits, space)
        spent += limits[1] - left
        if spent > limits[1] // 8:
            return rounds[: b + 1]
    return rounds


@compiled
def _solve(
    source: Any, index: Array, box: Any, x: Array, gradient: Array, limits: Any, space: Array
) -> tuple[int, int]:
    """The rounds or -1, and the work that is left."""
    (linear, lower, upper), (tol, work, max_iter), n = box, limits, x.size
    width = padded(n)
    capacity = int(np.sqrt(max(space.size - 32, 0) + (width + 48) ** 2 / 4) - (width + 48) / 2)
    capacity = min(capacity, n, _MOST_MEMBERS)
    if capacity < 1:
        return -1, work
    rows = aligned(space, capacity, width)
    among = aligned(space[rows.size + 16 :], capacity, capacity // 32 * 32 + 48)
    right = source[1]
    panels = pack(right, index[: n if right.size else 0])
    members, outside = np.empty(n, np.intp), np.ones(n, np.float32)
    moved, steps, urgency = np.empty(n, np.intp), np.empty(n), np.empty(n, np.float32)
    size = grown = count = 0
    for j in range(n):
        gradient[j] = -linear[j]
        if x[j] != 0:
            members[grown], moved[grown], steps[grown], outside[j] = j, grown, x[j], 0
            grown = count = grown + 1
    for round_ in range(max_iter + 1):
        if grown > capacity or work < 0:
            return -1, work
        _admit(source, index, panels, members[:grown], size, rows, among)
        work -= (grown - size) * n * (4 + right.shape[1] // 8)
        size = grown
        if round_:
            target = 0.6 * tol if size == n else max(0.6 * tol, 0.15 * _worst(box, x, gradient))
            count, taken = _descend(
                among, members[:size], box, x, gradient, target, work // (size + 200), moved, steps
            )
            work -= taken * (size + 200) + count * n
        add_rows(rows, moved[:count], steps[:count], gradient)
        worst = _worst(box, x, gradient)
        if worst <= tol:
            return round_, work
        # Half from each side, since a step wants one of each.
        wanted = max(9, size // 8)
        for sign in (1.0, -1.0):
            room = lower if sign > 0 else upper
            for j in range(n):
                free = np.float32(sign * gradient[j] if x[j] != room[j] else 0.0) * outside[j]
                # Ties must not favour the first rows.
                urgency[j] = free * np.float32(1 + 1e-6 * np.float32((j * 7919) & 4095))
            level = _level(urgency, max(0.5 * tol, 0.3 * worst), 1.01 * worst, wanted)
            last = grown + 2 * wanted
            for j in range(n):
                if urgency[j] > level and grown < last:
                    members[grown], outside[j] = j, 0
                    grown += 1
    return -1, work


@compiled
def _worst(box: Any, x: Array, gradient: Array) -> float:
    """The largest projected gradient, rounded up by at most 2 in 10^7."""
    _, lower, upper = box
    best = np.int32(0)
    for j in range(x.size):
        g = gradient[j]
        free = max(g if x[j] > lower[j] else 0.0, -g if x[j] < upper[j] else 0.0)
        best = max(best, bits_of(np.float32(abs(free))))
    return np.float64(np.int32(best + (best > 0)).view(np.float32))


@compiled
def _level(urgency: Array, low: float, high: float, wanted: int) -> float:
    """A level between `low` and `high` that `wanted` values exceed, or a few more."""
    level = low
    for _ in range(20):
        count, bar = np.int32(0), np.float32(level)
        for j in range(urgency.size):
            count = np.int32(count + np.int32(urgency[j] > bar))
        if count >= wanted:
            low = level
        else:
            high = level
        if high <= low or wanted <= count <= wanted + wanted // 3:
            break
        level = 0.5 * (low + high)
    return low


@compiled
def _admit(
    source: Any,
    index: Array,
    panels: Array,
    members: Array,
    old: int,
    rows: Array,
    among: Array,
) -> None:
    """Compute the rows of `members[old:]`, and their entries among the members."""
    left, _, factor, term, shift = source
    size, height = members.size, max(6, 100_000 // index.size // 6 * 6)
    picked = np.empty(size - old, np.intp)
    for k in range(picked.size):
        picked[k] = index[members[old + k]]
    if factor == 0:
        gather(left, picked, index, rows[old:size])
    for first in range(0, picked.size if factor else 0, height):
        part = np.empty((min(height, picked.size - first), left.shape[1]), left.dtype)
        for k in range(len(part)):
            for c in range(left.shape[1]):
                part[k, c] = left[picked[first + k], c]
        decay_rows(part, panels, factor, term, rows[old + first : old + first + len(part)])
    for k in range(old, size):
        row, target = rows[k], among[k]
        for j in range(index.size if shift else 0):
            row[j] += shift
        for j in range(size):
            target[j] = row[np.uint64(members[j])]
    for first in range(old, size, 8):  # A few rows at a time, so that their lines stay cached.
        for j in range(old):
            for k in range(first, min(first + 8, size)):
                among[j, np.uint64(k)] = among[np.uint64(k), j]


@inlined
def _key(value: Any, slot: int) -> Any:
    return np.int32((bits_of(np.float32(value)) & -_MOST_MEMBERS) | slot)


@compiled
def _descend(
    K: Array,
    members: Array,
    box: Any,
    x: Array,
    gradient: Array,
    tol: float,
    most: int,
    moved: Array,
    steps: Array,
) -> tuple[int, int]:
    """Improve the members' x. Lists the slots that moved and how far; returns how many did."""
    (_, lower, upper), size, kind = box, members.size, K.dtype.type
    g, diagonal = np.empty(size, K.dtype), np.empty(size, K.dtype)
    falls, rises = np.empty(size, K.dtype), np.empty(size, K.dtype)  # 1 and -1 if it may, else 0
    largest = 1e-30
    for k in range(size):
        m = members[k]
        g[k], steps[k], diagonal[k] = gradient[m], x[m], K[k, k]
        falls[k], rises[k] = x[m] > lower[m], -(x[m] < upper[m] and 1.0)
        largest = max(largest, diagonal[k])
    floor = kind(30 * np.finfo(K.dtype).eps * largest)
    i = j = taken = 0
    di = dj = 0.0
    while taken < most:
        first, second, p, q, best = K[i], K[j], kind(di), kind(dj), np.int32(0)
        for k in range(size):
            slope = g[k] + p * first[k] + q * second[k]
            g[k] = slope
            best = max(best, _key(abs(max(slope * falls[k], slope * rises[k])), k))
        i = int(best & (_MOST_MEMBERS - 1))
        if best < _MOST_MEMBERS or abs(g[i]) <= tol:
            break
        # The partner gains most once i has moved to its own minimum.
        first, inverse, best = K[i], kind(1 / max(diagonal[i], floor)), np.int32(0)
        pull, unit, zero = g[i] * inverse, kind(1 / abs(g[i])), kind(0.0)
        for k in range(size):
            slope = (g[k] - pull * first[k]) * unit
            curvature = max(diagonal[k] - first[k] * first[k] * inverse, floor)
            free = max(slope * falls[k], slope * rises[k])
            gain = np.float32(free * free * kind(largest)) / np.float32(curvature)
            best = max(best, _key(gain if k != i else zero, k))
        j = int(best & (_MOST_MEMBERS - 1))
        a, b = members[i], members[j]
        curvatures = diagonal[i] + floor, first[j], diagonal[j] + floor
        rooms = (lower[a] - x[a], upper[a] - x[a]), (lower[b] - x[b], upper[b] - x[b])
        di, dj = _pair(g[i], g[j], curvatures, rooms[0], rooms[1] if j != i else (0.0, 0.0))
        for k, m, d, room in ((j, b, dj, rooms[1]), (i, a, di, rooms[0])):
            x[m] = lower[m] if d <= room[0] else upper[m] if d >= room[1] else x[m] + d
            falls[k], rises[k] = x[m] > lower[m], -(x[m] < upper[m] and 1.0)
        taken += 1
    count = 0
    for k in range(size):
        step = x[members[k]] - steps[k]
        if step != 0:
            moved[count], steps[count] = k, step
            count += 1
    return count, taken


@compiled
def _pair(g: float, h: float, curvatures: Any, first: Any, second: Any) -> tuple[float, float]:
    """The (u, v) within two ranges that minimise `g u + h v + (a u^2 + 2 b u v + c v^2) / 2`."""
    a, b, c = np.float64(curvatures[0]), np.float64(curvatures[1]), np.float64(curvatures[2])
    inverse = 1 / max(a * c - b * b, 1e-15 * a * c)
    free_u, free_v = (b * h - c * g) * inverse, (b * g - a * h) * inverse
    u, t = min(max(free_u, first[0]), first[1]), min(max(free_v, second[0]), second[1])
    if u == free_u and t == free_v:
        return u, t
    # The minimum is then on an edge that the free one lies beyond.
    v = min(max(-(h + b * u) / c, second[0]), second[1])
    s = min(max(-(g + b * t) / a, first[0]), first[1])
    one = u * (g + 0.5 * a * u + b * v) + v * (h + 0.5 * c * v)
    other = s * (g + 0.5 * a * s + b * t) + t * (h + 0.5 * c * t)
    return (u, v) if one <= other else (s, t)
