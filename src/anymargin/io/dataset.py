"""A data set, and how the rows of its files become one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from anymargin._runtime.types import Array
from anymargin._runtime.wording import listed, shown
from anymargin.io import roles
from anymargin.io.layout import Layout, strings_of
from anymargin.io.problems import DataError, notice
from anymargin.io.rows import Rows
from anymargin.io.targets import unlabelled
from anymargin.outputs.hierarchy import Hierarchy


@dataclass(frozen=True)
class Dataset:
    """What `read` found.

    Attributes
    ----------
    X : DataFrame, ndarray or CSR array
        A table's numeric columns are floats (NaN if missing), the others strings as written.
        LIBSVM and sparse ARFF give a CSR array; a bare matrix gives an array.
    y : ndarray or None
        Floats for regression. Otherwise objects: a string for each row, a tuple of levels, or a
        set of those if rows can have several labels.
    ids : ndarray or None
        The identifier column.
    groups : ndarray or None
        The column named by `group`.
    hierarchy : Hierarchy or None
        The one given, or declared by the file.
    layout : Layout
        The columns' roles and kinds, by which `like=` reads further files.
    """

    X: Any
    y: Any
    ids: Array | None
    groups: Array | None
    hierarchy: Hierarchy | None
    layout: Layout

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def task(self) -> str | None:
        """The task: "class", "labels", "hierarchy" or "regression"; None without a target."""
        return self.layout.target.task if self.layout.target else None

    @property
    def targets(self) -> list[str]:
        """The names of the target columns."""
        return self.layout.target.names if self.layout.target else []

    @property
    def separator(self) -> str | None:
        """What separates the names in the paths of `y`."""
        return self.layout.target.separator if self.layout.target else None

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each named input column."""
        return self.layout.columns


def layout_of(like: Any) -> Layout:
    """The layout of a Dataset, or of a model trained on the command line."""
    if isinstance(like, Dataset | Layout):
        return like if isinstance(like, Layout) else like.layout
    stored = (getattr(like, "source_", None) or {}).get("layout")
    if stored is None:
        raise DataError("like= takes a Dataset, its layout, or a model trained from files.")
    return Layout.from_dict(stored)


def _has_target(rows: Rows, layout: Layout) -> bool:
    return layout.target is not None and set(layout.target.names) <= set(rows.columns)


def labelled_rows(rows: Rows, layout: Layout, skip: bool) -> Rows:
    """The rows that have a target. A format whose target is optional may have none at all."""
    if layout.target is None or not _has_target(rows, layout):
        return rows
    names = layout.target.names
    empty = unlabelled(rows, names, layout.target)
    if not empty.any():
        return rows
    if empty.all() and (rows.origin.content or rows.origin.indexed):
        return replace(rows, cells={n: cells for n, cells in rows.cells.items() if n not in names})
    first = int(np.argmax(empty))
    if not skip or empty.all():
        raise DataError(
            f"{rows.place(first)}: the target {listed(names, 3)} is missing ({empty.sum():,} of "
            f"{len(rows):,} rows). Fill it in, check --target, or give --skip-unlabelled."
        )
    notice(f"{rows.place(first)}: left out {empty.sum():,} row(s) without a target, from here.")
    return rows.take(np.flatnonzero(~empty))


def identifiers(rows: Rows, layout: Layout) -> Array | None:
    name = roles.identifier_in(rows, layout)
    return None if name is None else rows.text(name).astype(object)


def assemble(
    X: Any, files: list[Rows], layout: Layout, decimal: str | None, group: str | None
) -> Dataset:
    has = [_has_target(rows, layout) for rows in files]
    if any(has) and not all(has):
        name = files[has.index(False)].origin.name
        raise DataError(
            f"{name}: has no labels, unlike the other files. Add them, or leave it out."
        )
    y = np.concatenate([layout.outputs(rows, decimal) for rows in files]) if all(has) else None
    if y is not None and y.dtype == object and any(type(output) is set for output in y):
        y[:] = [output if type(output) is set else {output} for output in y]
    ids: list[Any] = [identifiers(rows, layout) for rows in files]
    groups = None if group is None else np.concatenate([_groups(rows, group) for rows in files])
    named = all(part is not None for part in ids)
    return Dataset(X, y, np.concatenate(ids) if named else None, groups, None, layout)


def _groups(rows: Rows, group: str) -> Array:
    name = roles.select(rows, [group], "--group")[0]
    for row in np.flatnonzero(rows.text(name) == "")[:1]:
        raise DataError(f"{rows.place(row)}: the group {shown(name)} is empty. Fill it in.")
    return strings_of(rows, name)
