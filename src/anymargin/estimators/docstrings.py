"""The parameters and attributes that all five estimators share, described once."""

_SHARED = """kernel : str, Kernel or callable, default="auto"
        How samples are compared: "gaussian", "laplacian", "linear", "polynomial", "tanimoto",
        "precomputed", an expression such as "alignment**4", or an object from
        `anymargin.kernels`. "auto" is Gaussian for numbers; for a raw table it is the sum of a
        fitting kernel for each view.
    gamma : float, default="auto"
        The kernel's width. For the Gaussian, "auto" is 1 over the total variance of X.
    method : str or Method, default="auto"
        "mmr", "rival", "ridge", "pairwise", "similarity", "dissimilarity", or an object from
        `anymargin.methods`. "auto" is "rival" for one class or path on more than 2,500 rows, and
        otherwise "ridge".
    C : float, default="auto"
        The weight of the loss. "auto" is 1 for a kernel with explicit features, else 5.
    scale : {"auto", "none", "item", "variable"}
        Scale each row to length 1, or each column to variance 1. "auto" is "none", except for the
        numeric columns of a table that has others too, where it is "variable".
    columns : None, "auto" or dict
        Read X as a raw table, and override the kinds of the named columns. A DataFrame with
        a column that is not numeric, and a list of dicts or strings, are raw tables anyway.
    rank : int, optional
        Approximate the kernel through this many training rows, for "ridge" (then the "auto"
        method), "mmr" and "rival". X may then be memory-mapped, streamed or on Dask.
    calibrate : bool
        Fit probabilities and thresholds, or a regressor's readout, to held-out predictions.
    tol : float, optional
        The largest violation of optimality that the solver leaves: by default 0.001; for "rival"
        0.01, or 0.1 on sparse features. Below 0.0001 all kernel values are float64.
    max_iter : int
        The most rounds of the solver.
    max_memory : int or str, optional
        Working memory, in bytes or as "1GB". By default a quarter of the machine's or container's.
    n_jobs : int, optional
        Threads. By default all usable cores.
    random_state : int, RandomState or None
        Seeds folds, landmarks and the solver's order. None is the same as 0.
    verbose : bool
        Show a progress bar on standard error."""

_FITTED = """solution_ : Solution
        `objective`, `gap`, `status` and `n_iter`.
    support_ : array of int
        The training rows that predictions depend on.
    dual_coef_ : array or sparse array
        Their dual variables; see the method for the shape.
    kernel_, method_, C_
        What "auto" became. `method_` is the method's name."""


def completed(docstring: str | None) -> str:
    """An estimator's docstring, with the text above in place of `{shared}` and `{fitted}`."""
    return (docstring or "").replace("{shared}", _SHARED).replace("{fitted}", _FITTED)
