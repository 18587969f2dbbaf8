"""The protein language model kernel."""

import os
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.checks import one_of, positive
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Points
from anymargin.kernels.sequences.embedding import DEFAULT_MODEL, embed
from anymargin.kernels.sequences.search import choose_prefilter, search
from anymargin.kernels.sequences.similarity import similarities
from anymargin.kernels.sequences.strings import ProteinKernel

#: The least that is added to each variance, so that whitening does not magnify noise.
_DAMPING = 1e-3
#: Pairs whose `Alignment` value is above this count as homologues.
_HOMOLOGOUS = 0.08


@storable
class ESM(ProteinKernel):
    """exp(gamma (cos - 1)) of mean ESM-2 embeddings, whitened on the training set. Needs `plm`.

    Parameters
    ----------
    model : str
        The name of an ESM-2 model on Hugging Face, or a folder that holds one.
    gamma : float
        How fast similarity falls with the angle between two embeddings.
    whiten : {"all", "homologues"}
        Scale each direction by how much all training proteins vary along it, or by how much those
        that align with each other do. The second needs `bio`, and no labels.
    device : str
        A PyTorch device. "auto" takes a GPU where there is one.
    precision : {"auto", "float32"}
        "auto" multiplies in bfloat16 on hardware that has it.

    Notes
    -----
    A protein of over 1,022 residues is read in windows. Embeddings are kept on disk under the
    sequences' contents. The fitted kernel holds those of the training set, but not the network.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        gamma: float = 10.0,
        whiten: str = "all",
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.model = model
        self.gamma = gamma
        self.whiten = whiten
        self.device = device
        self.precision = precision

    def _embed(self, X: Points) -> Array:
        return embed(list(X), os.fspath(self.model), self.device, self.precision).astype(np.float64)

    def fit(self, X: Points) -> Self:
        positive(self.gamma, "gamma")
        one_of(self.precision, "precision", ("auto", "float32"))
        one_of(self.whiten, "whiten", ("all", "homologues"))
        raw = self._embed(X)
        self.mean_ = raw.mean(axis=0)
        spread = raw.std(axis=0)
        spread[spread < 1e-9] = 1.0
        standard = (raw - self.mean_) / spread
        covariance = standard.T @ standard / len(raw)
        if self.whiten == "homologues":
            covariance = _among_homologues(X, standard, covariance)
        variances, axes = np.linalg.eigh(covariance)
        # Few samples say little about the directions that they do not span.
        damping = max(_DAMPING, (raw.shape[1] / len(raw)) ** 2)
        self.whitening_ = axes / np.sqrt(np.maximum(variances, 0) + damping) / spread[:, None]
        self.directions_ = self._directions(raw)
        return self

    def _directions(self, raw: Array) -> Array:
        """Unit vectors. The added coordinate gives one to the mean itself."""
        if raw.shape[1] != len(self.mean_):
            raise ValueError(f"{self.model!r} is not the model that this kernel was fitted with.")
        white = np.hstack([(raw - self.mean_) @ self.whitening_, np.full((len(raw), 1), 1e-3)])
        return (white / np.linalg.norm(white, axis=1, keepdims=True)).astype(np.float32)

    def queries(self, X: Points, index: Array | None, dtype: Any) -> Points:
        unit = self._directions(self._embed(X)) if index is None else self.directions_[index]
        unit = unit.astype(np.float64)
        return (unit / np.linalg.norm(unit, axis=1, keepdims=True)).astype(dtype)

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        out = references @ queries.T
        out -= 1
        out *= self.gamma
        return np.exp(np.clip(out, -60, 0, out=out), out=out)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.ones(len(X))


def _among_homologues(X: Points, vectors: Array, overall: Array) -> Array:
    """The covariance of differences between homologues, or nearly `overall` if they are few."""
    known = list(X)
    pairs = similarities(search(known, known, choose_prefilter("auto", known)), known, known)
    pairs = sp.triu(pairs.multiply(pairs > _HOMOLOGOUS), 1, "csr")
    pairs = pairs + pairs.T
    # A large family must not outweigh the rest.
    scale = sp.diags_array(np.maximum(pairs.sum(axis=1), 0.3) ** -0.5)
    pairs = scale @ pairs @ scale
    scatter = vectors.T @ (pairs.sum(axis=1)[:, None] * vectors - pairs @ vectors)
    return (scatter + 30 * overall) / (pairs.sum() + 30)
