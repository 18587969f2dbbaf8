"""The general program written out in CVXPY, sharing nothing with the library's own reduction."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.optimize import LinearConstraint

from anymargin import program as P

# Each loss with its formula for one residual.
LOSSES = {
    "hinge": (P.Hinge, {}, cp.pos),
    "squared_hinge": (P.Hinge, {"squared": True}, lambda r: cp.pos(r) ** 2),
    "overshoot": (P.Overshoot, {}, cp.neg),
    "squared_overshoot": (P.Overshoot, {"squared": True}, lambda r: cp.neg(r) ** 2),
    "absolute": (P.Absolute, {}, cp.abs),
    "squared": (P.Squared, {}, cp.square),
    "epsilon": (P.EpsilonInsensitive, {"epsilon": 0.3}, lambda r: cp.pos(cp.abs(r) - 0.3)),
    "squared_epsilon": (
        P.EpsilonInsensitive,
        {"epsilon": 0.3, "squared": True},
        lambda r: cp.pos(cp.abs(r) - 0.3) ** 2,
    ),
    "pinball": (P.Pinball, {"quantile": 0.8}, lambda r: 0.8 * cp.pos(r) + 0.2 * cp.neg(r)),
    "expectile": (
        P.Pinball,
        {"quantile": 0.8, "squared": True},
        lambda r: 0.8 * cp.pos(r) ** 2 + 0.2 * cp.neg(r) ** 2,
    ),
    "huber": (P.Huber, {"delta": 0.7}, lambda r: cp.huber(r, 0.7) / 2),
}
REGULARIZERS = {
    "l2": (P.L2, lambda w: cp.square(w) / 2),
    "l1": (P.L1, cp.abs),
    "elastic_net": (
        lambda weights: P.ElasticNet(0.3, weights),
        lambda w: 0.3 * cp.abs(w) + 0.35 * cp.square(w),
    ),
}
CONSTRAINTS = ["none", "nonnegative", "bounds", "linear"]
SHAPES = {"tall": (24, 8), "wide": (9, 20)}


class Case:
    """A random program with a zero row and a zero column, and its twin in CVXPY."""

    def __init__(self, regularizer, loss, constraint, shape, weighted=False, C=0.7, seed=0):
        rng = np.random.default_rng(seed)
        m, n = shape
        self.G = rng.normal(size=shape) * (rng.random(shape) < 0.6)
        self.G[2], self.G[:, 1] = 0, 0
        self.g, self.C = rng.normal(size=m) + 0.3, C
        row_weights, weights = np.ones(m), np.ones(n)
        if weighted:
            row_weights, weights = rng.random(m) + 0.5, rng.random(n) + 0.5
            row_weights[0], weights[-1] = 0, 0
        kind, options, self.loss_formula = LOSSES[loss]
        make, self.regularizer_formula = REGULARIZERS[regularizer]
        self.loss, self.regularizer = kind(**options, weights=row_weights), make(weights)
        self.row_weights, self.weights = row_weights, weights
        self.lower, self.upper = np.full(n, -np.inf), np.full(n, np.inf)
        self.options, self.linear = {}, None
        if constraint == "nonnegative":
            self.options, self.lower = {"nonnegative": True}, np.zeros(n)
        if constraint == "bounds":
            self.lower[:6] = -0.2, 0.1, -np.inf, -0.5, 0.25, 0.0
            self.upper[:6] = 0.1, 0.3, -0.05, np.inf, 0.25, 0.4
            self.options = {"bounds": (self.lower, self.upper)}
        if constraint == "linear":
            sides = [1.0, 0.5, -np.inf, -0.1], [1.0, np.inf, -0.3, 0.1]
            self.linear = LinearConstraint(rng.normal(size=(4, n)), *sides)
            self.options = {"constraints": self.linear}

    def program(self, form=np.asarray):
        return P.Program(form(self.G), self.g, self.regularizer, self.loss, self.C, **self.options)

    def objective(self, w):
        penalty = self.weights @ self.regularizer_formula(w)
        return penalty + self.C * self.row_weights @ self.loss_formula(self.g - self.G @ w)

    def limits(self, w):
        sides = [(sp.eye_array(len(self.lower), format="csr"), self.lower, self.upper)]
        if self.linear is not None:
            sides.append((self.linear.A, self.linear.lb, self.linear.ub))
        return [
            sign * (A[np.isfinite(end)] @ w - end[np.isfinite(end)]) >= 0
            for A, *ends in sides
            for sign, end in zip((1, -1), ends, strict=True)
            if np.isfinite(end).any()
        ]

    def optimum(self):
        w = cp.Variable(self.G.shape[1])
        return minimum(self.objective(w), self.limits(w))

    def check(self, result, optimum):
        """The objective is the optimum, is that of the weights, and the gap bounds its error."""
        assert result.status == "optimal"
        w = cp.Constant(result.w)
        assert abs(result.objective - optimum) <= 1e-6 * abs(optimum) + 1e-9
        assert abs(self.objective(w).value - result.objective) <= 1e-9 * abs(optimum) + 1e-12
        assert all(limit.violation().max() <= 1e-6 for limit in self.limits(w))
        assert result.objective - optimum - 1e-8 * abs(optimum) - 1e-9 <= result.gap
        assert result.gap <= 1e-6 * abs(optimum) + 1e-9


def minimum(objective, limits=()):
    problem = cp.Problem(cp.Minimize(objective), list(limits))
    return problem.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
