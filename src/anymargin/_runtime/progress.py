"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

#: Takes the finished share (0 to 1) and a short note.
Report = Callable[[float, str], None]

_display: ContextVar[Any] = ContextVar("display", default=None)


def silent(share: float, note: str) -> None:
    """The report that shows nothing."""


@contextmanager
def progress_bar(title: str, enabled: bool | None = None) -> Iterator[Report]:
    """Yield a report that draws a bar with the time left.

    Bars nest. With `enabled=None`, one is drawn only under another, which lets deep code such as
    a slow kernel show progress exactly when the user asked for it.
    """
    outer = _display.get()
    if not (outer is not None if enabled is None else enabled):
        yield silent
        return
    from rich import progress
    from rich.console import Console

    display = outer or progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(file=sys.stderr),
        redirect_stdout=False,
    )
    task = display.add_task(title, total=1.0, note="")
    if outer is not None:
        try:
            yield lambda share, note: display.update(task, completed=share, note=note)
        finally:
            display.remove_task(task)
        return
    token = _display.set(display)
    try:
        with display:
            yield lambda share, note: display.update(task, completed=share, note=note)
            display.update(task, completed=1.0)
    finally:
        _display.reset(token)
