"""Type names shared by all layers."""

import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A 2-D NumPy array or a SciPy CSR array.
Matrix: TypeAlias = Any
#: Anything with one entry per sample that `points.take` can cut.
Points: TypeAlias = Any
PathLike: TypeAlias = str | os.PathLike[str]
