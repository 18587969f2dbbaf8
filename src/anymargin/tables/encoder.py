"""From a mixed table to views that kernels can read."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from anymargin._runtime.points import Views, object_array
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array
from anymargin._runtime.wording import counted, listed
from anymargin.tables.categorical import CategoricalColumn, one_hot
from anymargin.tables.cells import spell_all
from anymargin.tables.inference import UNUSED, kinds_of
from anymargin.tables.leaks import warn_of_leak
from anymargin.tables.numeric import NumericColumn
from anymargin.tables.table import Table
from anymargin.tables.text import TextColumn


@storable
class TableEncoder:
    """Turns a table of numbers, categories, text and sequences into named views.

    ================  ==========================================================================
    View              Content
    ================  ==========================================================================
    "numeric"         All numeric columns, gaps filled with the training median, not scaled
    "categorical"     All categorical columns, one-hot; sparse beyond 64 categories
    a text column     Its TF-IDF vectors: sparse rows of unit length
    a sequence column Its strings, in a 1-D object array
    ================  ==========================================================================

    Parameters
    ----------
    columns : dict, optional
        Kinds by column name: "numeric", "categorical", "text", "sequence", "id" or "ignore".
        The kinds of the other columns are inferred.

    Attributes
    ----------
    kinds_ : dict
        The kind of each training column.
    view_kinds_ : dict
        The kind of each view.
    view_columns_ : dict
        The names of the columns in each view.
    """

    def __init__(self, columns: Any = None) -> None:
        self.columns = columns

    def fit(self, X: Any, target_codes: Any = None) -> Self:
        """Learn the kinds, medians, categories and vocabularies.

        Parameters
        ----------
        X : DataFrame, list of dicts, 2-D array, or list of strings
        target_codes : array of shape (rows,), optional
            A number for each row, equal where the targets are equal (for a real target, the
            target itself). With it, a column that gives the target away draws a `TableWarning`.
        """
        table = Table(X)
        if not len(table):
            raise ValueError("X has no rows.")
        target = None if target_codes is None else np.asarray(target_codes)
        if target is not None and target.shape != (len(table),):
            raise ValueError(f"X has {len(table)} rows, but there are {len(target)} targets.")
        self.kinds_ = kinds_of(table, self.columns)
        self.named_ = table.named
        self.view_kinds_: dict[str, str] = {}
        self.view_columns_: dict[str, list[Hashable]] = {}
        self.readers_: dict[Hashable, Any] = {}
        for position, (name, kind) in enumerate(self.kinds_.items()):
            if kind not in UNUSED:
                view = self._view_for(name, kind)
                self.view_kinds_[view] = kind
                self.view_columns_.setdefault(view, []).append(name)
                self.readers_[name] = _fit_column(name, kind, table.cells(position), target)
        if not self.readers_:
            raise ValueError(
                f"No column is left to learn from: {listed(table.names)} are all identifiers, "
                "empty or ignored. Give the inputs a kind such as 'numeric' or 'text'."
            )
        return self

    def transform(self, X: Any) -> Views:
        """The views of some rows. Safe to call from several threads at once.

        Columns are matched by name, whatever their order, case and padding; others are passed over.
        """
        if not hasattr(self, "readers_"):
            raise ValueError("This TableEncoder is not fitted yet; call fit first.")
        cells = self.used_columns(Table(X))
        return Views({view: self._block(view, cells) for view in self.view_kinds_})

    def used_columns(self, table: Table) -> dict[Hashable, Array]:
        """The cells of each input column, by its name in training."""
        return dict(zip(self.readers_, self._match(table), strict=True))

    def _view_for(self, name: Hashable, kind: str) -> str:
        if kind in ("numeric", "categorical"):
            return kind
        view = str(name)
        while view in ("numeric", "categorical") or view in self.view_kinds_:
            view += "_"
        return view

    def _match(self, table: Table) -> list[Array]:
        known, used = list(self.kinds_), list(self.readers_)
        width = len(table.names)
        if not len(table) and not table.named:
            return [object_array([]) for _ in used]
        if table.named and (self.named_ or width > 1 or len(known) > 1):
            return table.pick(used, known)
        if width == len(known):
            return [table.cells(at) for at, name in enumerate(known) if name in self.readers_]
        if width == len(used):
            return [table.cells(at) for at in range(width)]
        raise ValueError(
            f"X has {counted(width, 'unnamed column')}, but the model reads "
            f"{listed(used)}. Pass a DataFrame or a list of dicts."
        )

    def _block(self, view: str, cells: dict[Hashable, Array]) -> Any:
        kind, names = self.view_kinds_[view], self.view_columns_[view]
        if kind == "numeric":
            return np.hstack([self.readers_[name].encode(cells[name]) for name in names])
        if kind == "categorical":
            return one_hot([self.readers_[n] for n in names], [cells[n] for n in names])
        if kind == "text":
            return self.readers_[names[0]].encode(cells[names[0]])
        # "NA" and "NAN" are good peptides, so a sequence is only missing if it is no string.
        own = cells[names[0]]
        pairs = zip(own.tolist(), spell_all(own), strict=True)
        return object_array(cell.strip() if isinstance(cell, str) else text for cell, text in pairs)


def _fit_column(name: Hashable, kind: str, cells: Array, target: Array | None) -> Any:
    if kind == "numeric":
        numeric = NumericColumn(name, cells)
        if target is not None and not numeric.width:
            warn_of_leak(name, numeric.encode(cells)[:, 0], target, ordered=True)
        return numeric
    if kind == "categorical":
        categorical = CategoricalColumn(name, cells)
        if target is not None:
            warn_of_leak(name, categorical.codes(cells), target, ordered=False)
        return categorical
    return TextColumn(name, cells) if kind == "text" else None
