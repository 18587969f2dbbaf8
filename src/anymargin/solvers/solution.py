"""What every solver returns."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.exceptions import ConvergenceWarning

from anymargin._runtime.storable import storable

_WORST_FIRST = ("stalled", "max_iter", "approximate", "optimal")


@storable
@dataclass(frozen=True)
class Solution:
    """How good a fit is, as an optimisation.

    Attributes
    ----------
    objective : float
        The primal objective.
    gap : float
        Primal minus dual objective: the objective is at most this far above the optimum.
    status : str
        "optimal" if the stopping rule was met, "approximate" if it was met but the gap is not a
        proof, "max_iter" or "stalled" if the solver stopped short.
    n_iter : int
        Rounds of the solver's outer loop.
    solver : str
        The algorithm.
    """

    objective: float
    gap: float
    status: str
    n_iter: int
    solver: str

    def warn_if_short(self) -> None:
        """Emit a `ConvergenceWarning` if the solver stopped short."""
        if self.status in ("max_iter", "stalled"):
            remedy = "Raise max_iter or tol" if self.status == "max_iter" else "Raise tol"
            warnings.warn(
                f"The solver stopped short ({self.status}) after {self.n_iter} iterations, with a "
                f"duality gap of {self.gap:.3g} at objective {self.objective:.6g}. "
                f"{remedy}, lower C, or scale the features.",
                ConvergenceWarning,
                stacklevel=3,
            )


def total(parts: Sequence[Solution], solver: str) -> Solution:
    """The solution of the sum of independent problems. Its status is the worst of theirs."""
    return Solution(
        sum(part.objective for part in parts),
        sum(part.gap for part in parts),
        min((part.status for part in parts), key=_WORST_FIRST.index, default="optimal"),
        max((part.n_iter for part in parts), default=0),
        solver,
    )


class IndefiniteError(ValueError):
    """The matrix of a problem that needs a positive semidefinite one is not."""

    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"The kernel is not positive semidefinite (indefinite): {evidence}. "
            "Use method='similarity', which accepts any similarity."
        )
