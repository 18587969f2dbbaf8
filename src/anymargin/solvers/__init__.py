"""Problem types and their solvers. They see matrices and callbacks, never labels or kernels."""
