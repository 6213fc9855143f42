"""Where downloads and other reusable results are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("tsgen-bench")).expanduser()
