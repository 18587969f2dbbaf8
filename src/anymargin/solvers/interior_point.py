"""The adapter to Clarabel, for quadratic programs."""

import signal
import threading
from typing import Any

import numpy as np
import scipy.sparse as sp

from anymargin.solvers.standard_form import Answer, StandardForm

# Any other status comes with a point too, and its certificate will say how good that is.
_STATUSES = {
    "PrimalInfeasible": "infeasible",
    "AlmostPrimalInfeasible": "infeasible",
    "DualInfeasible": "unbounded",
    "AlmostDualInfeasible": "unbounded",
}


def run_clarabel(form: StandardForm, tol: float, threads: int) -> Answer:
    """Solve a standard form, rewritten as `Ax + s = b` with s zero or non-negative."""
    import clarabel

    m, width = form.matrix.shape
    matrix = sp.vstack([form.matrix, sp.eye_array(width)], format="csr")
    lower = np.concatenate([form.row_lower, form.lower])
    upper = np.concatenate([form.row_upper, form.upper])
    equal = lower == upper
    sides = [
        np.flatnonzero(side) for side in (np.isfinite(upper) & ~equal, np.isfinite(lower) & ~equal)
    ]
    index = np.concatenate([np.flatnonzero(equal), *sides])
    signs = np.ones(len(index))
    signs[len(index) - len(sides[1]) :] = -1
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, threads
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = max(1e-3 * tol, 1e-14)
    solver = clarabel.DefaultSolver(
        sp.csc_matrix(sp.diags_array(form.hessian)),
        form.cost,
        sp.csc_matrix(sp.diags_array(signs) @ matrix[index]),
        np.where(signs > 0, upper[index], -lower[index]),
        [clarabel.ZeroConeT(int(equal.sum())), clarabel.NonnegativeConeT(sum(map(len, sides)))],
        settings,
    )
    solution = _solve_interruptibly(solver)
    multipliers = np.bincount(index, -signs * np.array(solution.z), minlength=m)[:m]
    status = _STATUSES.get(str(solution.status), "solved")
    return Answer(status, np.array(solution.x), multipliers, int(solution.iterations))


def _solve_interruptibly(solver: Any) -> Any:
    """Clarabel swallows what its callback raises, so Ctrl-C is noted, and delivered afterwards."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        return solver.solve()
    caught: list[Any] = []
    solver.set_termination_callback(lambda info: bool(caught))
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        return solver.solve()
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])
