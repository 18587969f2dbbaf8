"""How readers refuse a file or remark on it, and the limits past which they refuse."""

import warnings

MAX_LINE = 32_000_000
MAX_COLUMNS = 200_000
MAX_DEPTH = 200
MAX_FEATURE_INDEX = 2**24
#: A packed file may unpack to this many bytes, or to `MAX_RATIO` times its size if that is more.
FREE_UNPACKED = 128_000_000
MAX_RATIO = 200


class DataError(ValueError):
    """A file cannot be read as it is. The message gives the place, the cause and the remedy."""


class DataWarning(UserWarning):
    """A file was read, but something in it was left out or had to be interpreted."""


def notice(message: str) -> None:
    """Tell the user about a decision that a reader made."""
    warnings.warn(message, DataWarning, stacklevel=2)


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to far more than real data does."""
    if unpacked > max(FREE_UNPACKED, MAX_RATIO * packed):
        raise DataError(
            f"{name}: unpacks to over {FREE_UNPACKED // 10**6} MB and over {MAX_RATIO} times its "
            "size, which is the limit. If it is genuine, unpack it first."
        )
