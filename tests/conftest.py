import gc
import os
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from jax._src import compiler

from innately.engine.check import QUICKLY
from innately.reports.drawing import Drawing

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # as the command line does

OPTIMISED = (
    "chains/test_chains.py",
    "engine/test_operations.py",
    "engine/test_scan.py",
    "evo/test_strong.py",
    "evo/test_study.py",
    "evo/test_variation.py",
    "experiment/test_subjects.py",
    "launch/test_processes.py",
    "rnn/test_study.py",
)
"""The files that hold results to the same bits in any batch, which XLA's optimiser could upset."""
EVERY_FORMAT = ("docs/*", "launch/test_page.py")
LONGEST = (
    "docs/*",
    "probe/*",
    "released/test_folders.py",
    "engine/test_targets.py",
    *OPTIMISED,
    "rnn/*",
    "evo/*",
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would begin with the files that have the most tests


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no process is left with one while the others have finished."""
    items.sort(key=lambda item: [not item.path.match(pattern) for pattern in LONGEST])


@pytest.fixture(scope="module", autouse=True)
def _quick_compiler(request):
    """On a CPU, XLA optimises only for those files. It takes longer at it than the tests' programs run."""
    if any(map(request.path.match, OPTIMISED)) or jax.default_backend() != "cpu":
        jax.clear_caches()
        yield
        jax.clear_caches()
        return
    usual, quickly = compiler.get_compile_options, QUICKLY | {"xla_cpu_parallel_codegen_split_count": 1}

    def options(*arguments, env_options_overrides=None, **more):
        return usual(*arguments, env_options_overrides=quickly | (env_options_overrides or {}), **more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiler, "get_compile_options", options)
        yield


@pytest.fixture(scope="module", autouse=True)
def _only_svg(request):
    """PDF and PNG take as long again to draw, so their files are empty but where they are what is tested."""
    if any(map(request.path.match, EVERY_FORMAT)):
        yield
        return
    save = Drawing.savefig
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Drawing,
            "savefig",
            lambda *given, **how: how.get("format") in ("pdf", "png") or save(*given, **how),
        )
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real speech and real files, which the repository does not hold."""
    if not os.environ.get("INNATELY_TEST_DATA"):
        pytest.skip("INNATELY_TEST_DATA does not name the folder of real data")
    return Path(os.environ["INNATELY_TEST_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Tests leave the user's cache alone. They start with an empty one, which all their processes share."""
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "shared-cache"
    jax.config.update("jax_compilation_cache_dir", str(cache / "xla"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INNATELY_CACHE", str(cache))
        yield
