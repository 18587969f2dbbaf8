import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Four clusters that any model separates: the samples, and the cluster of each."""
    codes = np.arange(48) % 4
    return 4 * np.eye(4)[codes] + np.random.default_rng(0).normal(0, 0.3, (48, 4)), codes
