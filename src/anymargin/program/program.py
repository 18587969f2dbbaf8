"""The general program and its result."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anymargin._runtime.checks import one_of, positive, whole
from anymargin._runtime.memory import parse_budget
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import thread_count
from anymargin._runtime.types import Array
from anymargin.program.arrays import vector
from anymargin.program.feasible_set import constraint_list, empty, weight_bounds
from anymargin.program.losses import Loss, as_loss, row_terms
from anymargin.program.payoffs import as_operator
from anymargin.program.regularizers import Regularizer, as_regularizer, checked_penalty
from anymargin.solvers import choice
from anymargin.solvers.certificate import Outcome
from anymargin.solvers.composite import Composite, Point, RowTerms, WeightTerms
from anymargin.solvers.operators import Held, Operator, Stack
from anymargin.solvers.solution import Solution


@dataclass(frozen=True, eq=False)
class Result(Solution):
    """A solved program. If it is infeasible or unbounded, the three solutions are None.

    Attributes
    ----------
    w : array of shape (n,)
        The primal solution.
    dual : array of shape (m,)
        The dual solution: for each row of G, a slope of C times its loss. For the L2 regulariser
        alone, `w = G.T @ dual`.
    constraint_duals : list of arrays
        The multipliers of each constraint: positive where its lower side binds, and negative where
        its upper side does.
    objective : float
        The objective at `w`; infinity if infeasible, and minus infinity if unbounded.
    gap : float
        Primal minus dual objective: `objective` is at most this far above the optimum.
    violation : float
        The worst breach of a hard constraint, relative to the size of its terms.
    status : str
        "optimal", "infeasible", "unbounded", or, with a `ConvergenceWarning`, "max_iter" or
        "stalled".
    solver : str
        The solver whose answer this is.
    n_iter : int
        That solver's rounds or iterations.
    """

    violation: float
    w: Any = field(repr=False)
    dual: Any = field(repr=False)
    constraint_duals: Any = field(repr=False)
    _point: Point | None = field(repr=False)

    def summary(self) -> Solution:
        """The certificate without the vectors, as estimators keep it in `solution_`."""
        return Solution(self.objective, self.gap, self.status, self.n_iter, self.solver)


class Program:
    """Minimise `R(w) + C * L(g - G @ w)` over a convex set.

    Parameters
    ----------
    G : (m, n)
        An array, a sparse matrix, `FeaturesTimesLabels`, `KernelProduct`, or any object with
        `shape`, `matvec` and `rmatvec`, such as a SciPy `LinearOperator`.
    g : float or array of shape (m,)
    regularizer : "l2", "l1", "elastic_net" or Regularizer
        R. "l2" is `0.5 sum(w^2)`.
    loss : str or Loss
        L: "hinge", "squared_hinge", "overshoot", "squared_overshoot", "absolute", "squared",
        "epsilon_insensitive", "squared_epsilon_insensitive", "pinball", "huber", or an object.
    C : float
        Positive. Infinity demands a loss of zero, as hard constraints.
    nonnegative : bool
        Whether `w >= 0`.
    bounds : (lower, upper)
        Each None, a number or an array of shape (n,).
    constraints : scipy.optimize.LinearConstraint, or a list of them
        `lower <= A @ w <= upper`; equal sides make an equality.

    Examples
    --------
    >>> result = Program([[1.0, 0.0], [0.0, 2.0]], 1.0, "l2", "hinge", C=10.0).solve()
    >>> result.status, result.w.tolist()
    ('optimal', [1.0, 0.5])
    """

    def __init__(
        self,
        G: Any,
        g: ArrayLike = 1.0,
        regularizer: Regularizer | str = "l2",
        loss: Loss | str = "hinge",
        C: float = 1.0,
        nonnegative: bool = False,
        bounds: Any = None,
        constraints: Any = None,
    ) -> None:
        self._G = as_operator(G)
        m, n = self._G.shape
        self._g, self._loss, self._C = vector(g, m, "g", "row of G"), as_loss(loss), checked_C(C)
        one_of(nonnegative, "nonnegative", (True, False))
        lower, upper = weight_bounds(bounds, nonnegative, n)
        penalty = checked_penalty(as_regularizer(regularizer), n)
        factors = (np.asarray(part) for part in (penalty.l2, penalty.l1, penalty.linear))
        self._weights = WeightTerms(*factors, lower=lower, upper=upper)  # type: ignore[misc]
        self._constraints = constraint_list(constraints, n)
        self._empty = empty(lower, upper) or any(item.empty for item in self._constraints)
        # The rows that C does not scale: the constraints first, and then the regulariser's.
        self._fixed: list[tuple[Operator, RowTerms]] = [
            (Held(item.matrix), item.rows) for item in self._constraints if len(item.index)
        ]
        for D, d, part in penalty.losses:
            operator = as_operator(D, "The regulariser's D")
            if operator.shape[1] != n:
                raise ValueError(f"The regulariser's D has {operator.shape[1]} columns, not {n}.")
            target = vector(d, operator.shape[0], "The regulariser's d", "row of D")
            self._fixed += [(operator, rows) for rows in row_terms(as_loss(part), target, 1.0)]
        self._problem = self._composite(self._C)

    @property
    def solver(self) -> str:
        """The solver that `solve` starts with by default."""
        return choice.choose(self._problem, parse_budget(None))

    def solve(
        self,
        tol: float = 1e-7,
        *,
        start: Result | None = None,
        solver: str = "auto",
        max_iter: int | None = None,
        max_memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
        verbose: bool = False,
    ) -> Result:
        """Solve the program.

        Parameters
        ----------
        tol : float
            The gap, relative to the objective, and the violation at which to stop.
        start : Result
            An earlier result to start from. Since then, G may have gained columns on the right.
        solver : str
            "auto", "direct", "conjugate_gradients", "dual_ascent", "coordinate_descent", "highs"
            or "clarabel".
        max_iter : int
            A limit on the rounds of the iterative solvers.
        max_memory : bytes, or text such as "1GB"
            A lazy G is formed only if it fits.
        n_jobs : int
            Threads; by default all usable cores.
        random_state : int or None
            The seed of the order of coordinates. None is the same as 0.
        verbose : bool
            Whether to show progress on standard error.
        """
        return self.path(
            [self._C],
            tol,
            start=start,
            solver=solver,
            max_iter=max_iter,
            max_memory=max_memory,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )[0]

    def path(
        self,
        Cs: Iterable[float],
        tol: float = 1e-7,
        *,
        start: Result | None = None,
        solver: str = "auto",
        max_iter: int | None = None,
        max_memory: float | str | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
        verbose: bool = False,
    ) -> list[Result]:
        """Solve for each C in turn, starting from the last solution. Ascending order is quickest.

        The other parameters are those of `solve`.
        """
        values, results = [checked_C(C) for C in Cs], []
        one_of(solver, "solver", ("auto", *choice.SOLVERS))
        limits = positive(tol, "tol"), None if max_iter is None else whole(max_iter, "max_iter")
        seed = 0 if random_state is None else whole(random_state, "random_state", 0)
        with progress_bar("Solving", bool(verbose) or None) as report:
            resources = Resources(parse_budget(max_memory), thread_count(n_jobs), report)
            for C in values:
                settings = choice.Settings(solver, *limits, seed, resources)
                results.append(solve_quietly(self, C, start, settings))
                results[-1].warn_if_short()
                start = start if results[-1].w is None else results[-1]
        return results

    def _composite(self, C: float) -> Composite:
        parts = [(self._G, rows) for rows in row_terms(self._loss, self._g, C)] + self._fixed
        if len(parts) == 1:
            return Composite(*parts[0], self._weights)
        rows = RowTerms.join([part[1] for part in parts])
        return Composite(Stack([part[0] for part in parts]), rows, self._weights)

    def _starting_point(self, start: Result | None) -> Point | None:
        if start is not None and not isinstance(start, Result):
            raise ValueError(f"start must be the Result of an earlier solve, not {start!r:.60}.")
        if start is None or start._point is None:
            return None
        point, (m, n) = start._point, self._problem.A.shape
        if len(point.a) != m or len(point.w) > n:
            raise ValueError(
                "start comes from a program of another shape. It must have the same rows, "
                "constraints and number of pieces in the loss, and no more columns."
            )
        return point.placed(np.arange(m), np.arange(len(point.w)), (m, n))

    def _result(self, outcome: Outcome) -> Result:
        point, w, dual, duals = outcome.point, None, None, None
        if point is not None:
            end = len(point.a) - sum(operator.shape[0] for operator, _ in self._fixed)
            w, dual = point.w + 0.0, point.a[:end].reshape(-1, len(self._g)).sum(axis=0)
            edges = np.cumsum([end, *(len(item.index) for item in self._constraints)])
            pieces: list[Array] = np.split(point.a, edges)[1:-1]
            duals = [item.multipliers(a) for item, a in zip(self._constraints, pieces, strict=True)]
        summary = outcome.objective, outcome.gap, outcome.status, outcome.n_iter, outcome.solver
        return Result(*summary, outcome.violation, w, dual, duals, point)


def solve_quietly(
    program: Program, C: float, start: Result | None, settings: choice.Settings
) -> Result:
    """Solve at one C, leaving any warning to the caller. For the library's own methods."""
    point = program._starting_point(start)
    if program._empty:
        return program._result(Outcome.verdict("infeasible", "bounds"))
    problem = program._problem if program._C == C else program._composite(C)
    return program._result(choice.solve(problem, point, settings))


def checked_C(C: Any) -> float:
    """C as a positive float, which may be infinite."""
    if not isinstance(C, numbers.Real) or isinstance(C, bool) or not float(C) > 0:
        raise ValueError(f"C must be a positive number, or inf for hard constraints, not {C!r}.")
    return float(C)
