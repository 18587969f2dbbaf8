"""Equality constraints on a box-constrained program, by the method of multipliers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from anymargin._runtime.types import Array
from anymargin.solvers.box import BoxResult


def solve_with_multipliers(
    solve: Callable[[Array, float], BoxResult],
    apply: Callable[[Array], Array],
    linear: Array,
    rho: float,
    tol: float,
    max_iter: int,
) -> tuple[BoxResult, Array]:
    """Minimise `0.5 a'Qa - linear'a` over a box, subject to `E a = 0`.

    Parameters
    ----------
    solve : `solve(linear, tol)` minimises over the box with the matrix `Q + rho E`, warm-started.
    apply : `apply(a)` is `E a`, for a symmetric positive semidefinite E.
    rho : the penalty. Any positive value converges; a fraction of Q's mean diagonal is quick.

    Returns
    -------
    result : its gradient is `Q a + E t - linear`.
    t : the multipliers. With E the Gram matrix of vectors e_i, the bias is `sum t_i e_i`.
    """
    multipliers, pull = np.zeros(len(linear)), np.zeros(len(linear))
    inner, total, floor, before = max(tol, 0.1), 0, tol, np.inf
    for _ in range(max_iter):
        result = solve(linear - pull, inner)
        total += max(result.n_iter, 1)
        residual = apply(result.alpha)
        multipliers += rho * result.alpha
        pull += rho * residual
        size = float(np.abs(residual).max()) * max(rho, 1.0)
        if (size <= tol and inner <= tol) or result.status != "optimal":
            return replace(result, n_iter=total), multipliers
        if inner <= floor and size >= before:  # The inner solve is too rough to feel the step.
            floor = max(floor / 2, 1e-3 * tol)
        inner, before = max(floor, min(inner, 0.1 * size * min(rho, 1.0))), size
    return replace(result, n_iter=total, status="max_iter"), multipliers
