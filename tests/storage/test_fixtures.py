"""Models written by earlier versions. If one fails, add a migration; never rewrite the file."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from storage.make_fixtures import FIXTURES, plain, tasks

from anymargin import load
from anymargin.io.model_file import FORMAT_VERSION


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.amm")), ids=lambda path: path.stem)
def test_a_stored_model_still_says_the_same(path):
    if path.stem.endswith("-bio"):
        pytest.importorskip("pyopal", reason="needs the extra bio")
    model, stored = load(path), json.loads(path.with_suffix(".json").read_text())
    assert repr(clone(model)) == repr(model)
    for method, expected in stored["says"].items():
        said = getattr(model, method)(stored["X"])
        if np.asarray(said).dtype.kind == "f":
            assert_allclose(said, expected, rtol=1e-4, atol=1e-4)
        else:
            assert plain(said) == expected


def test_every_task_has_a_fixture_in_the_current_format():
    names = {f"format{FORMAT_VERSION}-{task}.amm" for task in tasks()}
    absent = names - {path.name for path in FIXTURES.glob("*.amm")}
    assert not absent, "Run: python tests/storage/make_fixtures.py"
