"""The convex programs that tie a kernel to an output. Pass one as `method=` to set its options."""

from anymargin.methods.base import Method
from anymargin.methods.dissimilarity import Dissimilarity
from anymargin.methods.mmr import MMR
from anymargin.methods.pairwise import Pairwise
from anymargin.methods.ridge import Ridge
from anymargin.methods.rival import Rival
from anymargin.methods.similarity import Similarity

__all__ = ["MMR", "Dissimilarity", "Method", "Pairwise", "Ridge", "Rival", "Similarity"]
