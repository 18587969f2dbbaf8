"""Sums over all rows, whose size depends on the rank and the output alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from anymargin._runtime.memory import spans
from anymargin._runtime.partitions import add
from anymargin._runtime.points import dense, row_products, scale_rows
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.partitioned import PartitionedGram
from anymargin.methods.low_rank.landmarks import Landmarks


@dataclass(frozen=True)
class Labels:
    """The outputs and weights of some rows: row i has `write[codes[i]]` and `read[codes[i]]`."""

    codes: Array
    weights: Array
    write: Matrix
    read: Matrix

    def __getitem__(self, span: slice) -> "Labels":
        weights = self.weights if len(self.weights) == 1 else self.weights[span]
        return replace(self, codes=self.codes[span], weights=weights)

    def compact(self) -> "Labels":
        """The same in the fewest bytes, with a single weight if all are equal."""
        used, codes = np.unique(self.codes, return_inverse=True)
        write, read = self.write[used], self.read[used]
        if write.shape[1] <= 64:
            write, read = dense(write), dense(read)
        weights = self.weights if np.ptp(self.weights) else self.weights[:1]
        return Labels(codes.astype(np.min_scalar_type(len(used))), weights, write, read)

    def rows(self) -> tuple[Matrix, Matrix, Array]:
        """Each row's vector to write and to read, and its weight."""
        weights = np.broadcast_to(self.weights, len(self.codes))
        return self.write[self.codes], self.read[self.codes], weights


#: `step(K, labels)` gets the kernel, landmarks by rows, which it may overwrite.
Step = Callable[[Array, Labels], tuple[Any, ...]]


class Passes:
    """Adds up a step over blocks of the problem's rows, wherever those are."""

    def __init__(self, landmarks: Landmarks) -> None:
        problem, gram = landmarks.problem, landmarks.gram
        self.landmarks, embedding = landmarks, problem.output.embedding
        codes = problem.output.codes[problem.rows]
        labels = Labels(codes, problem.weights, embedding.write, embedding.read)
        size, memory = len(landmarks.positions), problem.resources.memory
        # Each thread holds a sum and its latest term, of rank by rank.
        self.threads = int(np.clip(memory / (64 * size**2), 1, problem.resources.threads))
        self.row_bytes = 8 * max(size, 2 * problem.output.width)
        if isinstance(gram, PartitionedGram):
            self.threads = 1 if gram.samples.remote else self.threads
            self.known = gram.references(landmarks.positions)
            self.total = gram.samples.summer(problem.rows, lambda span: labels[span].compact())
        else:
            self.labels = labels

    def __call__(self, step: Step, block_bytes: float) -> Any:
        memory, gram = self.landmarks.problem.resources.memory, self.landmarks.gram
        height = max(16, int(min(block_bytes, memory / (16 * self.threads)) // self.row_bytes))
        if isinstance(gram, PartitionedGram):
            return self.total(partial(_part, self.known, step, height, self.threads))
        return _sum(gram, self.landmarks.positions, self.labels, step, height, self.threads)


def _part(
    known: KernelMatrix, step: Step, height: int, threads: int, X: Matrix, labels: Labels
) -> tuple[Any, ...]:
    return _sum(known.against(X), np.arange(known.shape[0]), labels, step, height, threads)


def _sum(
    gram: TiledMatrix, landmarks: Array, labels: Labels, step: Step, height: int, threads: int
) -> tuple[Any, ...]:
    size, references = len(labels.codes), gram.rows(landmarks, np.float64)

    def lane(share: slice) -> tuple[Any, ...]:
        totals: list[Any] = []
        for start in range(share.start, share.stop, height):
            span = slice(start, min(start + height, share.stop))
            queries = gram.columns(np.arange(span.start, span.stop), np.float64)
            terms = step(gram.tile(references, queries, np.float64), labels[span])
            for k, term in enumerate(terms if totals else ()):
                totals[k] += term
            totals = totals or list(terms)
        return tuple(totals)

    # Short shares, so that Ctrl-C is heard; a few at a time, so that few sums are held.
    shares = spans(size, min(8 * height, -(-size // threads)))
    groups = (shares[span] for span in spans(len(shares), threads))
    return reduce(add, (reduce(add, parallel_map(lane, group, threads)) for group in groups))


def _times(K: Array, vectors: Matrix) -> Array:
    return K @ vectors if isinstance(vectors, np.ndarray) else (vectors.T @ K.T).T


def _outer(root: Array | None, K: Array) -> Array:
    K = K if root is None else root.T @ K
    return K @ K.T


def moments(root: Array | None, K: Array, labels: Labels) -> tuple[Any, ...]:
    """The weighted sums of k k' (whitened, if `root` is given), k psi' both ways, and |psi|^2."""
    write, read, weights = labels.rows()
    sums = _times(K, scale_rows(write, weights)), _times(K, scale_rows(read, weights))
    if (weights != 1).any():
        K *= np.sqrt(weights)
    return _outer(root, K), *sums, float(weights @ row_products(read, write))


def hinge(coef: Array, width: float, K: Array, labels: Labels) -> tuple[Any, ...]:
    """The weighted sums that `SmoothedHinge` asks for, with `coef` as the model."""
    write, read, weights = labels.rows()
    shortfall = np.maximum(1 - row_products(read, K.T @ coef), 0)
    slope = np.minimum(shortfall / width, 1)
    alpha = weights * slope
    losses = weights @ shortfall, alpha @ (shortfall - 0.5 * width * slope), alpha.sum()
    write, read = scale_rows(write, alpha), scale_rows(read, alpha)
    return np.array(losses), np.hstack([_times(K, write), _times(K, read)])


def bends(root: Array | None, coef: Array, width: float, K: Array, labels: Labels) -> tuple[Any]:
    """The weighted sum of k k' over the rows at which the smoothed hinge is curved."""
    _, read, weights = labels.rows()
    shortfall = 1 - row_products(read, K.T @ coef)
    curved = (shortfall > 0) & (shortfall <= width)
    return (_outer(root, K[:, curved] * np.sqrt(weights[curved])),)
