"""What the figures share: Matplotlib itself, colours, and safe ways to write a user's text."""

from typing import Any

from anymargin._runtime.extras import import_extra

BLUE, GREY, RED, INK = "#2f6db3", "#b4bac2", "#c8402f", "#20262e"
#: Users' text is never read as a formula or as TeX.
LITERAL = {"parse_math": False, "usetex": False}


def require_matplotlib() -> None:
    """Raise an `ImportError` that says what to install, unless Matplotlib is there."""
    import_extra("matplotlib.figure", "plot", "Drawing a report or plot")


def clip(value: Any, most: int, *, keep_end: bool = False) -> str:
    """One printable line of at most `most` characters."""
    line = " ".join(str(value).split())
    if len(line) > most:
        line = "\u2026" + line[1 - most :] if keep_end else line[: most - 1] + "\u2026"
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in line)


def tidy(ax: Any, xlabel: str = "", ylabel: str = "", *, percent: str = "") -> None:
    """Label the axes, drop their frame, and show those named in `percent` from 0 to 100%."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)
    for name in percent:
        axis = getattr(ax, f"{name}axis")
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
        getattr(ax, f"set_{name}lim")(0, 1.07 if name == "y" else 1.02)
