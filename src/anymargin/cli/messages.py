"""What the command line says on standard error, and how it ends."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from anymargin._runtime.memory import BudgetError

USAGE_ERROR = 2
_SAME_KIND_LIMIT = 10
# Quoted text is the user's own, and the arguments in brackets are a kernel's: both are passed over.
_PARAMETER = re.compile(
    r"(?<!\w)'[^']*'|\w\([^()]*\)"
    r"|\b(method|kernel|rank|gamma)=('\w+'|\d(?:[\d.e-]*\d)?)|\b(max_memory|time_budget)\b"
)


def say(message: str) -> None:
    """Write a line to standard error."""
    print(message, file=sys.stderr, flush=True)


def on_terminal() -> bool:
    """Whether someone is watching, so that progress is worth showing."""
    return sys.stderr.isatty()


def as_options(message: str) -> str:
    """A message of the library, with the options in place of its parameters."""

    def option(found: re.Match[str]) -> str:
        if found[1]:
            return f"--{found[1]} " + found[2].strip("'")
        return "--" + found[3].replace("_", "-") if found[3] else found[0]

    return _PARAMETER.sub(option, message)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each warning once, as one line, and end a user's mistake with status 2."""
    seen: dict[Any, set[str]] = {}

    def show(message: Any, category: type, filename: str, line: int, *rest: Any) -> None:
        kind = "note" if category.__name__ == "DataWarning" else "warning"
        earlier, text = seen.setdefault((filename, line), set()), " ".join(str(message).split())
        if text not in earlier and len(earlier) < _SAME_KIND_LIMIT:
            earlier.add(text)
            say(f"{kind}: {as_options(text)}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            yield
            sys.stdout.flush()
        except BrokenPipeError:  # As after `| head`; Python would complain again when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except BudgetError as error:
            _fail(str(error))
        except MemoryError as error:
            _fail(f"Out of memory. {error} Try fewer rows or a smaller --max-memory.")
        except (ValueError, ImportError) as error:
            _fail(str(error))


@contextmanager
def data_rows_named(path: str, start: int = 0) -> Iterator[None]:
    """Estimators count the rows that they are given from 0; people count a file's from 1."""
    try:
        yield
    except ValueError as error:

        def renumbered(found: re.Match[str]) -> str:
            return (
                f"{'in data' if found[1] else 'Data'} row {start + int(found[1] or found[2]) + 1}"
            )

        text, found = re.subn(r"\bat row (\d+)|\bRow (\d+) of y", renumbered, str(error))
        if not found:
            raise
        raise ValueError(f"{path}: {text}") from None


def _fail(message: str) -> NoReturn:
    say(f"error: {as_options(message)}")
    sys.exit(USAGE_ERROR)
