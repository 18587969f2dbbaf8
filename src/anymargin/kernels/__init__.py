"""How inputs, and outputs without coordinates, are compared."""

from anymargin.kernels.base import Kernel
from anymargin.kernels.function import Function
from anymargin.kernels.precomputed import Precomputed
from anymargin.kernels.radial import Distance, Gaussian, Laplacian
from anymargin.kernels.vector import Linear, Polynomial, Tanimoto

__all__ = [
    "Distance",
    "Function",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Polynomial",
    "Precomputed",
    "Tanimoto",
]
