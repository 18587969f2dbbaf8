"""A self-contained HTML page that shows what a model does on labelled rows."""

from anymargin.report.writing import write_report

__all__ = ["write_report"]
