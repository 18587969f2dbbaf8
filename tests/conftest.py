import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("ANYMARGIN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set ANYMARGIN_DATA to their folder")
    return Path(folder)
