"""What all kernels on strings share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from anymargin._runtime.checks import one_of
from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array, Points
from anymargin.kernels.base import Kernel
from anymargin.kernels.sequences.residues import alphabet, as_text, check_proteins, tidy


class StringKernel(Kernel):
    """A kernel on any strings. Subclasses have the parameter `tidy`."""

    tidy: bool | str

    @property
    def reads(self) -> str:
        return "objects"

    def samples(self, X: Any, name: str = "X") -> Points:
        return object_array(as_text(item, row) for row, item in enumerate(super().samples(X, name)))

    def fit(self, X: Points) -> Self:
        one_of(self.tidy, "tidy", ("auto", True, False))
        self.tidy_ = alphabet(X) != "text" if self.tidy == "auto" else bool(self.tidy)
        return self

    def _strings(self, X: Points) -> list[str]:
        return [tidy(string) for string in X] if self.tidy_ else list(X)


class ProteinKernel(Kernel):
    """A kernel on amino-acid sequences."""

    @property
    def reads(self) -> str:
        return "objects"

    def samples(self, X: Any, name: str = "X") -> Points:
        return check_proteins(super().samples(X, name))


def code_points(strings: Sequence[str]) -> tuple[Array, Array]:
    """All characters end to end, and where each string starts, with the total last."""
    text = "".join(strings).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(text, "<u4"), np.cumsum([0, *map(len, strings)], dtype=np.int64)
