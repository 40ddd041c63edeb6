"""Where work that can be done again is kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A subfolder of `INNATELY_CACHE` or of the user's cache folder. It may not exist, or be writable."""
    return Path(os.environ.get("INNATELY_CACHE") or platformdirs.user_cache_dir("innately")) / name
