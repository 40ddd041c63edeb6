"""JAX's cache of compiled code can be damaged or unwritable, and nobody need notice."""

import os
import subprocess
import sys

PROGRAM = """
import jax
from innately.launch.machine import keep_compiled_code

keep_compiled_code()
print(jax.jit(lambda x: 2 * x + 1)(3))
"""


def run(cache):
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"INNATELY_CACHE": str(cache), "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_an_entry_cut_short_by_a_kill_is_replaced(tmp_path):
    assert run(tmp_path) == (0, "7\n", "")
    (entry,) = (tmp_path / "xla").glob("jit*-cache")
    half = entry.stat().st_size // 2
    os.truncate(entry, half)
    assert run(tmp_path) == (0, "7\n", "")
    assert entry.stat().st_size > 1.5 * half


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file") == (0, "7\n", "")
