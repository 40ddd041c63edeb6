import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real speech and real files, which the repository does not hold."""
    if not os.environ.get("INNATELY_TEST_DATA"):
        pytest.skip("INNATELY_TEST_DATA does not name the folder of real data")
    return Path(os.environ["INNATELY_TEST_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Tests start with nothing cached, and leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INNATELY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
