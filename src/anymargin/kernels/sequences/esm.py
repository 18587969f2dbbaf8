"""The protein language model kernel."""

import os
from typing import Any, Self

import numpy as np

from anymargin._runtime.checks import one_of, positive
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Points
from anymargin.kernels.sequences.embedding import DEFAULT_MODEL, embed
from anymargin.kernels.sequences.strings import ProteinKernel

#: Added to the eigenvalues of the correlation matrix, so that whitening does not magnify noise.
_DAMPING = 0.1


@storable
class ESM(ProteinKernel):
    """exp(gamma (cos - 1)) of mean ESM-2 embeddings, whitened on the training set. Needs `plm`.

    Parameters
    ----------
    model : str
        The name of an ESM-2 model on Hugging Face, or a folder that holds one.
    gamma : float
        How fast similarity falls with the angle between two embeddings.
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
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.model = model
        self.gamma = gamma
        self.device = device
        self.precision = precision

    def _embed(self, X: Points) -> Array:
        return embed(list(X), os.fspath(self.model), self.device, self.precision).astype(np.float64)

    def fit(self, X: Points) -> Self:
        positive(self.gamma, "gamma")
        one_of(self.precision, "precision", ("auto", "float32"))
        raw = self._embed(X)
        self.mean_ = raw.mean(axis=0)
        spread = raw.std(axis=0)
        spread[spread < 1e-9] = 1.0
        standard = (raw - self.mean_) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(raw))
        # Few samples say little about the directions that they do not span.
        damping = max(_DAMPING, raw.shape[1] / len(raw))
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
