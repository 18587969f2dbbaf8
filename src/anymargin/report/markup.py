"""HTML in which text is always escaped, and the page around it."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #20262e; background: #fff; margin: 0 auto;
  max-width: 1000px; padding: 24px 20px 48px; }
h1 { font-size: 26px; margin: 0 0 4px; overflow-wrap: anywhere; }
h2 { font-size: 18px; margin: 36px 0 4px; padding-top: 12px; border-top: 1px solid #dde1e6; }
p { margin: 4px 0 12px; color: #4c5561; }
img { max-width: 100%; height: auto; }
.figures { display: flex; flex-wrap: wrap; gap: 12px 20px; align-items: flex-start; }
.cards { display: flex; flex-wrap: wrap; gap: 12px; margin: 16px 0 8px; }
.card { flex: 1 1 150px; background: #f2f5f9; border-radius: 6px; padding: 10px 14px; }
.card strong { display: block; font-size: 28px; line-height: 1.25; color: #1f5597; }
small { color: #5c6570; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 13px; margin: 8px 0; }
th, td { text-align: left; vertical-align: top; padding: 4px 12px 4px 0;
  border-bottom: 1px solid #e8ebef; }
td { overflow-wrap: anywhere; min-width: 5em; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
td > div { min-width: 17em; }
td small { white-space: nowrap; }
summary { cursor: pointer; color: #1f5597; }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Text that is already markup."""


def tag(name: str, *children: Any, kind: str = "") -> Html:
    """An element of CSS class `kind`. Children that are not `Html` are escaped."""
    inner = "".join(c if isinstance(c, Html) else html.escape(str(c)) for c in children)
    return Html(f'<{name} class="{kind}">{inner}</{name}>' if kind else f"<{name}>{inner}</{name}>")


def section(title: str, note: str, *content: Html) -> Html:
    """A heading, a sentence on how to read what follows, and that content."""
    return tag("section", tag("h2", title), tag("p", note), *content)


def table(head: Sequence[str], rows: Iterable[Sequence[Any]], numbers: Sequence[int] = ()) -> Html:
    """A table whose columns at `numbers` are set to the right."""

    def line(name: str, cells: Sequence[Any]) -> Html:
        return tag(
            "tr", *(tag(name, c, kind="number" * (i in numbers)) for i, c in enumerate(cells))
        )

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", head)), body), kind="scroll")


def cards(figures: Iterable[tuple[str, str, str]]) -> Html:
    """Large figures, each given as its name, its value and the baseline's."""
    boxes = (
        tag("div", name, tag("strong", value), tag("small", f"baseline {baseline}"), kind="card")
        for name, value, baseline in figures
    )
    return tag("div", *boxes, kind="cards")


def figure(
    title: str, draw: Callable[..., None], *data: Any, size: tuple[float, float] = (5.0, 3.3)
) -> Html:
    """`draw(axes, *data)` as an embedded image of this size in inches."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    picture = io.BytesIO()
    # Text stays text, so the browser supplies the letters that Matplotlib's font lacks.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "anymargin", "text.usetex": False}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Figure(size, layout="constrained")
        draw(canvas.subplots(), *data)
        canvas.savefig(picture, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
    return Html(f'<img alt="{html.escape(title)}" src="{source}">')


def side_by_side(*figures: Html) -> Html:
    """Figures in a row, which wraps on a narrow screen."""
    return tag("div", *figures, kind="figures")


def page(title: str, body: Iterable[Html]) -> str:
    """A whole document, which can neither load nor run anything."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', title)}<style>{_STYLE}</style></head>\n"
        f"<body>{tag('h1', title)}\n" + "\n".join(body) + "\n</body></html>\n"
    )
