"""The adapter to HiGHS, for linear programs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin.solvers.standard_form import Answer, StandardForm

_STATUSES = {
    "kOptimal": "solved",
    "kInfeasible": "infeasible",
    "kUnbounded": "unbounded",
    "kUnboundedOrInfeasible": "unbounded",  # The caller tests feasibility itself.
}
_OPTIONS = {
    "output_flag": False,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
    "simplex_strategy": 0,  # Primal after new columns, dual after new rows.
}
_AT_LOWER, _BASIC = 0, 1


@dataclass(frozen=True)
class Basis:
    """HiGHS's status codes by weight and by row, so that they outlive a change of either set.

    `weights` is (2, n), for the positive and negative parts. `rows` is (3, m), for the two slacks
    and the row itself.
    """

    weights: Array
    rows: Array

    def take(self, rows: Array, columns: Array) -> "Basis":
        """The basis of a block, outside which all rows are basic and no weight is."""
        return Basis(self.weights[:, columns], self.rows[:, rows])

    def placed(self, rows: Array, columns: Array, shape: tuple[int, int]) -> "Basis":
        """The basis of a larger problem, of which this one's is a block."""
        whole = Basis(np.full((2, shape[1]), _AT_LOWER), np.full((3, shape[0]), _AT_LOWER))
        whole.rows[2] = _BASIC
        whole.weights[:, columns], whole.rows[:, rows] = self.weights, self.rows
        return whole


def run_highs(form: StandardForm, basis: Basis | None = None) -> Answer:
    """Solve a standard form that has no Hessian, from `basis` if there is one."""
    import highspy

    solver, matrix = highspy.Highs(), form.matrix
    for name, value in _OPTIONS.items():
        solver.setOptionValue(name, value)
    m, width = matrix.shape
    if 20 * matrix.nnz > m * width:  # Presolve finds nothing in a dense matrix, and slowly.
        solver.setOptionValue("presolve", "off")
    by_column, minimise = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize)
    solver.passModel(
        *(width, m, matrix.nnz, by_column, minimise),
        *(0.0, form.cost, form.lower, form.upper, form.row_lower, form.row_upper),
        *(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data),
        np.zeros(width, np.int32),
    )
    if basis is not None:
        solver.setBasis(_to_highs(highspy, form, basis))
    _run(solver, matrix.nnz)
    status = _STATUSES.get(solver.getModelStatus().name, "failed")
    n_iter = max(int(solver.getInfo().simplex_iteration_count), 0)
    if status != "solved":
        return Answer(status, np.zeros(0), np.zeros(0), n_iter)
    solution = solver.getSolution()
    x, multipliers = np.array(solution.col_value), np.array(solution.row_dual)
    return Answer(status, x, multipliers, n_iter, _from_highs(form, solver.getBasis()))


def _run(solver: Any, size: int) -> None:
    if size < 20_000:
        solver.run()
        return

    # Python sees Ctrl-C only while it runs, so it must be called back. It raises from there.
    solver.cbSimplexInterrupt.subscribe(lambda event: None)
    solver.run()


def _to_highs(highspy: Any, form: StandardForm, basis: Basis) -> Any:
    statuses = [highspy.HighsBasisStatus(code) for code in range(5)]
    codes = np.concatenate([basis.weights.ravel(), basis.rows[:2].ravel()])
    result = highspy.HighsBasis()
    result.col_status = [statuses[code] for code in codes[form.kept[: len(codes)]]]
    result.row_status = [statuses[code] for code in basis.rows[2]]
    # HiGHS completes an "alien" basis that has the wrong number of basic variables.
    result.valid = result.alien = True
    return result


def _from_highs(form: StandardForm, basis: Any) -> Basis:
    n, m = len(form.column_scale), len(form.row_scale)
    codes = np.full(len(form.kept), _AT_LOWER)
    codes[form.kept] = [status.value for status in basis.col_status]
    codes[-m:] = [status.value for status in basis.row_status]
    return Basis(codes[: 2 * n].reshape(2, n), codes[2 * n :].reshape(3, m))
