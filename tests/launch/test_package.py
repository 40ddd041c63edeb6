"""The package as a whole: the direction of its imports, and its public names."""

import ast
import graphlib
import subprocess
import sys
import tomllib
from pathlib import Path

import innately

ROOT = Path(__file__).parents[2]
LEVELS = {
    "launch": 4,
    "reports": 3,
    "rnn": 2,
    "evo": 2,
    "checkpoints": 2,
    "engine": 1,
    "datasets": 1,
    "search": 1.5,
    "__init__": 5,
    "__main__": 5,
}
HEAVY = {"jax", "flax", "optax", "numpy", "pandas", "scipy", "matplotlib", "orbax", "pydantic", "rich"}


def imports(path):
    """Every module that a file imports, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def in_new_process(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_imports_point_one_way():
    upward = []
    for path in (ROOT / "innately").rglob("*.py"):
        here = path.relative_to(ROOT / "innately").parts[0].removesuffix(".py")
        for there in {
            f"{name}.__init__".split(".")[1] for name in imports(path) if name.split(".")[0] == "innately"
        }:
            there = "__init__" if there in innately.__all__ else there
            if there != here and LEVELS.get(there, 0) >= max(LEVELS.get(here, 0), 1):
                upward.append(f"{path.relative_to(ROOT)} imports {there}")
    assert upward == []


def test_no_files_import_each_other_in_a_cycle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "innately").rglob("*.py")
    }
    del paths["innately"]  # it imports nothing until one of its names is used
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports(path)} & paths.keys()
        for module, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(paths)


def test_no_module_hides_a_public_name():
    assert {path.stem for path in (ROOT / "innately").iterdir()} & set(innately.__all__) == set()


def test_help_and_status_import_nothing_heavy(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 1, "study": "rnn", "settings": {}, "inputs": {}}')
    commands = [
        ["--help"],
        *(
            [name, "--help"]
            for name in ("rnn", "experiment", "evolve", "evolve-learner", "probe", "abx", "corpus", "doctor")
        ),
        ["status", str(tmp_path)],
    ]
    program = f"""
import contextlib, sys
from innately.launch.cli import main
for command in {commands}:
    with contextlib.suppress(SystemExit):
        assert main(command) == 0
print(*sys.modules)
"""
    assert HEAVY & set(in_new_process(program).split()) == set()


def test_a_run_reaches_its_first_step_without_what_only_its_end_needs():
    program = "import sys, innately.launch.run, innately.launch.api, innately.rnn.study, innately.evo.study"
    loaded = set(in_new_process(f"{program}; print(*sys.modules)").split())
    assert loaded & {"pandas", "scipy.stats", "matplotlib", "orbax.checkpoint"} == set()


def test_importing_everything_starts_no_device_and_changes_no_setting():
    program = """
import jax, flax, optax, chex
before = dict(jax.config.values)
from innately import *
print(jax._src.xla_bridge.backends_are_initialized(), before == jax.config.values)
"""
    assert in_new_process(program) == "False True"


def test_every_public_name_is_typed_and_described():
    typed = {
        name.rpartition(".")[2] for name in imports(Path(innately.__file__)) if name.startswith("innately.")
    }
    assert typed == set(innately.__all__)
    assert [name for name in typed if not getattr(innately, name).__doc__] == []


def test_the_version_is_the_same_everywhere():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == innately.__version__
    assert f"version: {innately.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"## {innately.__version__}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
