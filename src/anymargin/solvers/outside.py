"""Composite problems by HiGHS or Clarabel. Their answers are checked, never trusted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anymargin.solvers.certificate import Outcome, certify
from anymargin.solvers.composite import Composite, Point, RowTerms
from anymargin.solvers.highs import run_highs
from anymargin.solvers.interior_point import run_clarabel
from anymargin.solvers.standard_form import Answer, StandardForm

_RESCALINGS = 3


def solve_by_highs(problem: Composite, start: Point | None, tol: float) -> Outcome:
    """The simplex method, from the basis of `start` if it has one."""
    bases = iter([None if start is None else start.basis])
    return _solve(problem, lambda form: run_highs(form, next(bases, None)), tol)


def solve_by_clarabel(problem: Composite, tol: float, threads: int) -> Outcome:
    """The interior-point method."""
    return _solve(problem, lambda form: run_clarabel(form, tol, threads), tol)


def infeasible(problem: Composite) -> bool:
    """Whether no weights meet the hard rows and the bounds."""
    hard = np.flatnonzero(problem.rows.hard)
    if not len(hard):
        return False
    part = problem.restricted(hard, np.arange(problem.A.shape[1]))
    lower, upper = (np.where(np.isinf(end), end, 0.0) for end in (part.rows.lower, part.rows.upper))
    zeros = np.zeros(part.A.shape[1])
    part = Composite(
        part.A,
        RowTerms(part.rows.target, lower, upper, part.rows.ridge),
        replace(part.weights, quadratic=zeros, absolute=zeros, linear=zeros),
    )
    verdicts = (run_highs(StandardForm(part, alike=alike)).status for alike in (False, True))
    return all(verdict in ("infeasible", "unbounded") for verdict in verdicts)


def _solve(problem: Composite, run: Callable[[StandardForm], Answer], tol: float) -> Outcome:
    """Solve, and while the certificate fails, again in units of the optimum or in other scales."""
    problem = problem.in_memory()
    best, total, diverged = None, 0, False
    for alike in (False, True):
        unit = None
        for _ in range(_RESCALINGS):
            form = StandardForm(problem, unit, alike)
            answer = run(form)
            total, diverged = total + answer.n_iter, diverged or answer.status == "unbounded"
            if answer.status != "solved":
                break
            outcome = certify(problem, form.point(answer), tol)
            if outcome.status == "optimal":
                return replace(outcome, n_iter=total)
            if outcome.point is None:
                break
            best, unit = outcome if outcome.beats(best) else best, abs(outcome.objective)
            if outcome.gap > 0.5 * unit:  # The optimum was lost in the solver's tolerance.
                unit = min(unit, 1e-6 * form.unit)
        if not alike and infeasible(problem):
            return replace(Outcome.verdict("infeasible"), n_iter=total)
    if diverged and problem.weights.tilted and (best is None or best.error > 1e-2):
        return replace(Outcome.verdict("unbounded"), n_iter=total)
    return replace(best or Outcome.verdict("stalled"), n_iter=total)
