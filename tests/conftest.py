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


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keep sequence scores out of the user's cache, and language models out of the recipes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANYMARGIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ANYMARGIN_EXTRAS", "bio")
        yield
