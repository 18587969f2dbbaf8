"""Which solver a composite problem gets, and when a slow one gives way to another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from anymargin._runtime.memory import require
from anymargin._runtime.resources import Resources
from anymargin.solvers.certificate import Outcome, certify
from anymargin.solvers.composite import Composite, Point
from anymargin.solvers.compression import compressible, solve_compressed
from anymargin.solvers.coordinate_descent import coordinate_descent
from anymargin.solvers.dual_ascent import dual_ascent, proximal_ascent
from anymargin.solvers.normal_equations import factorisable, solve_directly, solve_iteratively
from anymargin.solvers.outside import infeasible, solve_by_clarabel, solve_by_highs
from anymargin.solvers.sifting import sift
from anymargin.solvers.working_set import share_done

#: Each solver, and what it needs of the problem.
SOLVERS = {
    "direct": "a squared loss, a regulariser of squares, and no bounds or constraints",
    "conjugate_gradients": "a squared loss, a regulariser of squares, and no bounds or constraints",
    "highs": "a linear program: no squares in the regulariser or the loss",
    "coordinate_descent": "a smooth loss, a finite C and no general constraints",
    "dual_ascent": "a square on every weight, apart from unbounded intercepts",
    "clarabel": "nothing",
}
_MOST_ROUNDS = 2000
_IDLE_ROUNDS = 40
# Coordinate methods are slow, and their certificate loose, with many unpenalised weights.
_MOST_INTERCEPTS = 32
_SIFTED_ENTRIES = 100_000
# The simplex method's time grows with the fourth power of a dense basis.
_WIDEST_BASIS = 250


@dataclass(frozen=True)
class Settings:
    """How to solve. `solver` is "auto" or a key of `SOLVERS`."""

    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int | None = None
    seed: int = 0
    resources: Resources = field(default_factory=Resources)


def applicable(problem: Composite) -> list[str]:
    """The solvers that can take the problem."""
    squares = problem.rows.squares and problem.weights.plain
    fits = [squares, squares, problem.linear_program, problem.rows.smooth, problem.strongly_convex]
    return [name for name, fit in zip(SOLVERS, [*fits, True], strict=True) if fit]


def choose(problem: Composite, memory: int) -> str:
    """The solver that "auto" starts with."""
    names, terms = applicable(problem), problem.weights
    if "direct" in names:
        return "direct" if factorisable(problem, memory) else "conjugate_gradients"
    loose = (terms.quadratic == 0) & (terms.absolute + np.abs(terms.linear) == 0)
    if "highs" in names or np.count_nonzero(loose) > _MOST_INTERCEPTS:
        return "highs" if "highs" in names else "clarabel"
    return "dual_ascent" if "dual_ascent" in names and not terms.absolute.any() else names[0]


def solve(problem: Composite, start: Point | None, settings: Settings) -> Outcome:
    """Solve with the chosen solver. Under "auto", Clarabel finishes what that one cannot."""
    memory, tol = settings.resources.memory, settings.tol
    name = choose(problem, memory) if settings.solver == "auto" else settings.solver
    if name not in applicable(problem):
        raise ValueError(
            f"solver={name!r} needs {SOLVERS[name]}. This program suits "
            f"{', '.join(map(repr, applicable(problem)))}."
        )
    if name in ("coordinate_descent", "clarabel") and compressible(problem, memory):
        finer = replace(settings, tol=tol / 2)  # Both of these solvers start from w alone.
        return solve_compressed(problem, lambda small: _solve_whole(small, start, name, finer), tol)
    if _needs_sifting(problem, name, memory):
        return _solve_by_blocks(problem, start, name, settings)
    return _solve_whole(problem, start, name, settings)


def _solve_by_blocks(
    problem: Composite, start: Point | None, name: str, settings: Settings
) -> Outcome:
    memory, tol = settings.resources.memory, settings.tol
    quiet = Resources(memory, settings.resources.threads)
    inner = replace(settings, max_iter=None, tol=min(tol / 2, 1e-4), resources=quiet)

    def sifted(point: Point | None, widest: float) -> Outcome:
        def part(block: Composite, inside: Point | None) -> Outcome:
            return _solve_whole(block, inside, name, inner)

        return sift(problem, part, point, tol, settings.max_iter, settings.resources, widest)

    if not (name == "highs" and _may_outgrow_simplex(problem, settings)):
        return sifted(start, math.inf)
    if start is None or np.count_nonzero(start.w) <= _WIDEST_BASIS:
        outcome = sifted(start, _WIDEST_BASIS)
        if outcome.status != "stalled" or outcome.point is None:
            return outcome
        start = outcome.point
    if not problem.weights.absolute[start.w != 0].any():
        return sifted(start, math.inf)
    rounds = proximal_ascent(problem.in_memory(), start, settings.resources, settings.seed)
    return replace(_follow(problem, rounds, settings, math.inf), solver="dual_ascent")


def _may_outgrow_simplex(problem: Composite, settings: Settings) -> bool:
    """Whether this is a dense linear program that a first-order method could finish."""
    (m, n), entries = problem.A.shape, problem.A.entries
    fits = problem.A.held or 16 * entries <= settings.resources.memory
    simple = not (problem.rows.hard.any() or problem.weights.tilted)
    simple &= int(np.count_nonzero(problem.weights.absolute == 0)) <= _MOST_INTERCEPTS
    return (
        settings.solver == "auto"
        and settings.tol >= 1e-4
        and 4 * entries > m * n
        and fits
        and simple
    )


def _needs_sifting(problem: Composite, name: str, memory: int) -> bool:
    if name == "highs" and problem.A.entries > _SIFTED_ENTRIES:
        return True
    if name == "conjugate_gradients" or (name == "dual_ascent" and problem.A.factors()):
        return False
    return not problem.A.held and 16 * problem.A.entries > memory


def _solve_whole(problem: Composite, start: Point | None, name: str, settings: Settings) -> Outcome:
    cost, size = _interior_point_cost(problem)
    rescue = settings.solver == "auto" and name != "clarabel" and size <= settings.resources.memory
    outcome = replace(
        _run(problem, start, name, settings, cost if rescue else math.inf), solver=name
    )
    if outcome.status in ("optimal", "infeasible", "unbounded"):
        return outcome
    if rescue and (outcome.status == "stalled" or settings.max_iter is None):
        second = _run(problem, None, "clarabel", settings, math.inf)
        if second.status != "stalled" or second.beats(outcome):
            return replace(second, solver="clarabel")
    elif name == "dual_ascent" and outcome.violation > settings.tol and infeasible(problem):
        return Outcome.verdict("infeasible", "highs")
    return outcome


def _run(
    problem: Composite, start: Point | None, name: str, settings: Settings, budget: float
) -> Outcome:
    tol, resources = settings.tol, settings.resources
    if name == "direct":
        side = min(problem.A.shape) if problem.strongly_convex else problem.A.shape[1]
        require(8 * side**2, resources.memory, "The linear system", "use conjugate_gradients")
        return solve_directly(problem, tol)
    if name == "conjugate_gradients":
        return solve_iteratively(problem, start, tol, settings.max_iter or 20_000, resources)
    if name == "highs":
        return solve_by_highs(problem, start, tol)
    if name == "clarabel":
        return solve_by_clarabel(problem, tol, resources.threads)
    if name == "dual_ascent":
        rounds = dual_ascent(problem, start, tol, resources, settings.seed)
    else:
        rounds = coordinate_descent(problem, start, tol)
    return _follow(problem, rounds, settings, budget)


def _follow(
    problem: Composite, rounds: Iterator[tuple[Outcome, float]], settings: Settings, budget: float
) -> Outcome:
    """Run rounds until one is certified, progress ends, or their work exceeds `budget`."""
    best, first, idle, n_iter, status = None, 0.0, 0, 0, "stalled"
    for n_iter, (outcome, work) in enumerate(rounds, 1):
        if outcome.error <= settings.tol:
            return replace(outcome, status="optimal", n_iter=n_iter)
        idle = 0 if best is None or outcome.error < 0.99 * best.error else idle + 1
        best = outcome if best is None or outcome.beats(best) else best
        first, budget = first or min(outcome.error, 1.0), budget - work - 3e5
        share = share_done(min(best.error, first), first, settings.tol)
        settings.resources.report(share, f"gap {best.error:.1e}")
        if n_iter >= (settings.max_iter or _MOST_ROUNDS):
            return replace(best, status="max_iter", n_iter=n_iter)
        if budget < 0 or idle >= _IDLE_ROUNDS * (1 if best.error < 1e-6 else 10):
            break
    assert best is not None and best.point is not None
    if best.error < 1e-9 or budget >= 0:  # Rounding may be all that is left.
        last = certify(problem, outcome.point or best.point, settings.tol)
        if last.status == "optimal":
            best, status = last, "optimal"
    return replace(best, status=status, n_iter=n_iter)


def _interior_point_cost(problem: Composite) -> tuple[float, float]:
    """Roughly Clarabel's work, in the coordinate methods' multiply-adds, and its bytes."""
    (m, n), entries = problem.A.shape, problem.A.entries
    side = min(m, n)
    factorisation = entries**2 / max(m, n) + side**3 / 3
    work = 1e7 + 2e4 * (m + n) + 1e3 * entries + 5 * factorisation
    return work, 200 * entries + 16 * side**2
