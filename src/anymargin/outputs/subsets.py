"""Decoders and losses for sets of nodes that are closed under ancestors.

`links` is the sparse matrix of each node's parents, which come before it. Without any links the
nodes are plain labels.
"""

import heapq

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.compiled import compiled
from anymargin._runtime.types import Array, Matrix

SET_LOSSES = ("zero_one", "symmetric_difference", "subtree", "distance")


def best_subsets(gains: Array, links: Matrix, other_than: Array | None = None) -> Array:
    """For each row, the closed set with the largest sum of gains.

    Exact in a tree. In a DAG, a child's gain is split evenly between its parents, and it is kept
    only if all of them are: the result is closed, but may not be the best. With `other_than`, a
    row whose best set is that one gets its second best.
    """
    totals, chosen = np.array(gains, dtype=np.float64, order="C"), np.zeros(gains.shape, bool)
    avoid = np.zeros((0, 0), bool) if other_than is None else np.ascontiguousarray(other_than)
    _best_subsets(
        totals, links.indptr.astype(np.intp), links.indices.astype(np.intp), avoid, chosen
    )
    return chosen


@compiled
def _best_subsets(totals: Array, starts: Array, parents: Array, avoid: Array, out: Array) -> None:
    for i in range(totals.shape[0]):
        total, chosen = totals[i], out[i]
        for v in range(total.size - 1, -1, -1):
            if total[v] > 0:
                for k in range(starts[v], starts[v + 1]):
                    total[parents[k]] += total[v] / (starts[v + 1] - starts[v])
        for _attempt in range(2):
            closest, same = -1, avoid.size > 0
            for v in range(total.size):
                reachable = True
                for k in range(starts[v], starts[v + 1]):
                    reachable = reachable and chosen[parents[k]]
                chosen[v] = reachable and total[v] > 0
                same = same and chosen[v] == avoid[i, v]
                if reachable and (closest < 0 or abs(total[v]) < abs(total[closest])):
                    closest = v
            if not same:
                break
            total[closest] = -1.0 if chosen[closest] else 1.0


def best_unit_subsets(gains: Array, squares: Array, links: Matrix) -> Array:
    """For each row, the closed set with the largest `sum(gains) / sqrt(sum(squares))`.

    Empty where no set scores above zero. In a DAG each node follows its last parent, and the
    result must still be closed under the others.
    """
    if links.nnz == 0:
        order = np.argsort(-gains / squares, axis=1, kind="stable")
        values = np.take_along_axis(gains, order, 1).cumsum(1) / np.sqrt(squares[order].cumsum(1))
        counts = np.where(values.max(axis=1) > 0, values.argmax(axis=1) + 1, 0)
        return np.argsort(order, axis=1) < counts[:, None]
    has_parent = np.diff(links.indptr) > 0
    parent = np.where(has_parent, links.indices[links.indptr[1:] - 1], len(squares)).tolist()
    chosen = np.zeros(gains.shape, bool)
    for row, out in zip(gains, chosen, strict=True):
        out[_merge_groups(row.tolist(), squares.tolist(), parent)] = True
    return chosen


def _merge_groups(gain: list[float], square: list[float], parent: list[int]) -> list[int]:
    """Merge the densest group into its parent's, again and again; keep the root's best state."""
    root = len(gain)
    gain, square = [*gain, 0.0], [*square, 0.0]
    leader, members = list(range(root + 1)), [[v] for v in range(root)] + [[]]
    heap = [(-gain[v] / square[v], v, 1) for v in range(root)]
    heapq.heapify(heap)
    best, count = 0.0, 0
    while heap:
        _, v, size = heapq.heappop(heap)
        if leader[v] != v or size != len(members[v]):
            continue
        above = parent[v]
        while leader[above] != above:
            above = leader[above]
        leader[v] = above
        gain[above] += gain[v]
        square[above] += square[v]
        members[above] += members[v]
        if above != root:
            heapq.heappush(heap, (-gain[above] / square[above], above, len(members[above])))
        elif gain[root] / square[root] ** 0.5 > best:
            best, count = gain[root] / square[root] ** 0.5, len(members[root])
    return members[root][:count]


def affine_loss(loss: str, truth: Array, links: Matrix, closure: Matrix) -> tuple[Array, Array]:
    """(constant, slopes) such that the loss of a closed set u is `constant + slopes @ u`.

    The subtree loss charges each wrong node whose parent is right with the share of all nodes
    that lie in its subtree.
    """
    if loss == "symmetric_difference":
        return truth.sum(axis=1), 1.0 - 2.0 * truth
    if np.diff(links.indptr).max() > 1:
        raise ValueError("The subtree loss needs a tree. Use loss='symmetric_difference'.")
    cost = closure.sum(axis=0) / closure.shape[0]
    top = np.diff(links.indptr) == 0
    parent_on = truth @ links.T + top
    return truth @ (cost * top), cost * parent_on * (1 - 2.0 * truth) + (truth * cost) @ links


def closed(members: Matrix, closure: Matrix) -> Matrix:
    """Sparse 0/1 rows of nodes, with all their ancestors added."""
    result = sp.csr_array(members @ closure > 0, dtype=np.float64)
    result.sort_indices()
    return result


def most_specific(members: Matrix, links: Matrix) -> Matrix:
    """Closed sparse 0/1 rows, less each node that has a child in its row."""
    result = sp.csr_array(members > members @ links, dtype=np.float64)
    result.sort_indices()
    return result
