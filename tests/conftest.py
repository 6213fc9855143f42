import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests change directory, so a relative path would stop pointing at the data.
if os.environ.get("BENCH_DATA"):
    os.environ["BENCH_DATA"] = str(Path(os.environ["BENCH_DATA"]).resolve())


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds the paper's datasets."""
    if not os.environ.get("BENCH_DATA"):
        pytest.skip("needs the real datasets: set BENCH_DATA to their folder")
    return Path(os.environ["BENCH_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache."""
    os.environ["BENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
