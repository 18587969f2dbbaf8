"""A self-contained HTML page that shows what a model does on labelled rows."""

from anymargin.report.style import require_matplotlib
from anymargin.report.writing import write_report

__all__ = ["require_matplotlib", "write_report"]
