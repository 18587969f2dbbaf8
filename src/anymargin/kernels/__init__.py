"""How inputs, and outputs without coordinates, are compared."""

from anymargin.kernels.base import Kernel
from anymargin.kernels.discrete import Jaccard, Kendall
from anymargin.kernels.expression import parse_kernel
from anymargin.kernels.function import Function
from anymargin.kernels.precomputed import Precomputed
from anymargin.kernels.radial import Distance, Gaussian, Laplacian
from anymargin.kernels.sequences.alignment import Alignment
from anymargin.kernels.sequences.esm import ESM
from anymargin.kernels.sequences.patterns import Gappy, Mismatch, Spectrum
from anymargin.kernels.sequences.subsequence import Subsequence
from anymargin.kernels.sequences.trace import Trace
from anymargin.kernels.vector import Linear, Polynomial, Tanimoto

__all__ = [
    "ESM",
    "Alignment",
    "Distance",
    "Function",
    "Gappy",
    "Gaussian",
    "Jaccard",
    "Kendall",
    "Kernel",
    "Laplacian",
    "Linear",
    "Mismatch",
    "Polynomial",
    "Precomputed",
    "Spectrum",
    "Subsequence",
    "Tanimoto",
    "Trace",
    "parse_kernel",
]
