"""Mixed tables: recognise each column's kind, and turn the columns into views for kernels."""

from anymargin.tables.cells import MISSING, TableWarning
from anymargin.tables.encoder import TableEncoder
from anymargin.tables.inference import KINDS, infer_columns

__all__ = ["KINDS", "MISSING", "TableEncoder", "TableWarning", "infer_columns"]
