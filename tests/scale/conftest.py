import tracemalloc

import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """From a number of rows to X and three classes that overlap and are not linearly separable."""

    def make(rows, columns=6, seed=0):
        rng = np.random.default_rng(seed)
        centres = np.random.default_rng(99).normal(size=(6, columns)) * 4 / np.sqrt(columns)
        blob = rng.integers(6, size=rows)
        return centres[blob] + rng.normal(size=(rows, columns)), blob % 3

    return make


@pytest.fixture
def peak_of():
    """From a function to the most bytes that it had allocated at once."""

    def measure(function):
        tracemalloc.start()
        try:
            function()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure
