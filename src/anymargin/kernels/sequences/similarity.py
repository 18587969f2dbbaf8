"""From alignment scores to a sparse kernel matrix."""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

from anymargin._runtime.memory import spans
from anymargin._runtime.types import Array, Matrix
from anymargin.kernels.sequences.scoring import CHANCE, GAPPED, self_score

#: Added to self scores, or a chance match between two short peptides would look close.
_PADDING = 300
_DENSE_UP_TO = 400
_TOLERANCE = 1e-3


def similarities(scores: Matrix, queries: Sequence[str], references: Sequence[str]) -> Matrix:
    """Each raw score's excess over chance, divided by the root of the two padded self scores.

    Equal sequences get 1, and a score that chance explains gets nothing.
    """
    numbers: dict[str, int] = {}
    rows, columns = (
        np.array([numbers.setdefault(sequence, len(numbers)) for sequence in side], np.int64)
        for side in (queries, references)
    )
    lengths = np.array([len(sequence) for sequence in numbers], np.float64)
    hit, selves = np.zeros(len(numbers), bool), np.ones(len(numbers))
    hit[rows] = hit[columns[scores.indices]] = True
    selves[hit] = [self_score(sequence) + _PADDING for sequence in itertools.compress(numbers, hit)]
    rows, values = np.repeat(rows.astype(np.int32), np.diff(scores.indptr)), np.empty(scores.nnz)
    for span in spans(scores.nnz, 1_000_000):
        i, j = rows[span], columns[scores.indices[span]]
        excess = scores.data[span] - GAPPED.needed(lengths[i], lengths[j], CHANCE)
        values[span] = np.where(i == j, 1.0, np.clip(excess / np.sqrt(selves[i] * selves[j]), 0, 1))
    out = sp.csr_array((values, scores.indices.copy(), scores.indptr.copy()), shape=scores.shape)
    out.eliminate_zeros()
    return out


def repaired(gram: Matrix) -> Matrix:
    """A symmetric matrix plus the least multiple of I that makes it positive semidefinite.

    Unlike clipping eigenvalues, this keeps it sparse and changes no value between two samples,
    so rows for new samples need no matching change.
    """
    shift = -_least_eigenvalue(gram)
    return gram if shift < 1e-10 else gram + shift * sp.eye_array(gram.shape[0], format="csr")


def _least_eigenvalue(gram: Matrix) -> float:
    """Exact for a small matrix, and a little too low for a large one."""
    size = gram.shape[0]
    if size <= _DENSE_UP_TO:
        return float(np.linalg.eigvalsh(gram.toarray())[0])
    # The tolerance is relative, so the eigenvalue is first moved away from zero.
    moved = sp.linalg.LinearOperator(gram.shape, lambda x: gram @ x - 2 * x, dtype=np.float64)
    start: Array = np.random.default_rng(0).normal(size=size)
    value = eigsh(moved, 1, which="SA", v0=start, ncv=48, tol=_TOLERANCE)[0][0]
    return float(value * (1 + 2 * _TOLERANCE) + 2)
