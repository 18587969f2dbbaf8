"""Minimise a quadratic over a box when its matrix is at hand."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from anymargin._runtime.compiled import compiled
from anymargin._runtime.loops import add_rows
from anymargin._runtime.types import Array
from anymargin.solvers.working_set import WORK_PER_CALL

#: Steps go this much beyond the minimum along their direction (over-relaxation). Kernel matrices
#: have many small eigenvalues, and on those it saves a third of the steps.
OVERSHOOT = 1.3
# A Newton step on more free variables than this would keep Ctrl-C waiting.
_NEWTON_LIMIT = 2500


def violations(alpha: Array, gradient: Array, lower: Array, upper: Array) -> Array:
    """The size of the projected gradient: zero everywhere exactly at the optimum."""
    return np.maximum(np.where(alpha > lower, gradient, 0), np.where(alpha < upper, -gradient, 0))


def descend(
    Q: Array, ridge: Array, alpha: Array, gradient: Array, lower: Array, upper: Array, tol: float
) -> bool:
    """Improve `alpha` and its `gradient` in place. The matrix is Q's corner plus `diag(ridge)`.

    Coordinate steps, with a Newton step on the free variables whenever they have cost as much as
    one. Returns whether the largest violation is at most `tol`; if not, call again.
    """
    size = len(alpha)
    steps = max(12 * size, 2000)
    spent = since_newton = 0
    while spent < WORK_PER_CALL:
        chunk = min(steps, WORK_PER_CALL // size)
        if _coordinate_steps(Q, ridge, alpha, gradient, lower, upper, tol, chunk):
            return True
        spent += chunk * (size + 100)
        since_newton += chunk * size
        free = np.flatnonzero((alpha > lower) & (alpha < upper))
        if 1 < len(free) <= _NEWTON_LIMIT and since_newton > len(free) ** 3 / 10:
            _newton_step(Q, ridge, alpha, gradient, lower, upper, free)
            since_newton = 0
    return False


@compiled
def _coordinate_steps(
    Q: Array,
    ridge: Array,
    alpha: Array,
    gradient: Array,
    lower: Array,
    upper: Array,
    tol: float,
    steps: int,
) -> bool:
    size = alpha.size
    worst = np.inf
    while steps > 0:
        # Only the larger violations are worth a pass over a row of Q.
        threshold = max(0.3 * worst, tol)
        worst = 0.0
        for i in range(size):
            g = gradient[i]
            if (g > 0 and alpha[i] <= lower[i]) or (g < 0 and alpha[i] >= upper[i]):
                continue
            worst = max(worst, abs(g))
            if abs(g) <= threshold:
                continue
            curvature = Q[i, i] + ridge[i]
            wanted = alpha[i] - OVERSHOOT * g / curvature if curvature > 0 else -g * np.inf
            wanted = min(max(wanted, lower[i]), upper[i])
            step = wanted - alpha[i]
            alpha[i] = wanted
            row = Q[i]
            for j in range(size):
                gradient[j] += step * row[j]
            gradient[i] += step * ridge[i]
            steps -= 1
        if worst <= tol:
            return True
        steps -= 1
    return False


def _newton_step(
    Q: Array, ridge: Array, alpha: Array, gradient: Array, lower: Array, upper: Array, free: Array
) -> None:
    block = Q[np.ix_(free, free)].astype(np.float64)
    block[np.diag_indices_from(block)] += ridge[free]
    damped = block.copy()
    damped[np.diag_indices_from(block)] += 30 * np.finfo(Q.dtype).eps * block.diagonal().max()
    try:
        factor = cho_factor(damped.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return
    start, slope = alpha[free], gradient[free]
    direction = -cho_solve(factor, slope, check_finite=False)
    with np.errstate(divide="ignore", invalid="ignore"):
        to_bound = (np.where(direction > 0, upper[free], lower[free]) - start) / direction
    feasible = min(1.0, float(np.where(direction != 0, to_bound, 1).min()))
    lengths = np.geomspace(max(feasible, 1e-12), 1, 12)[:, None]
    points = np.clip(start + lengths * direction, lower[free], upper[free])
    moves = points - start
    changes = np.einsum("ij,ij->i", moves, slope + 0.5 * moves @ block)
    best = int(np.argmin(changes))
    if changes[best] < 0:
        alpha[free] = points[best]
        add_rows(Q, free, moves[best], gradient)
        gradient[free] += ridge[free] * moves[best]
