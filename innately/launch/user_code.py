"""`--code FILE`: the user's own Python, on the command line. No other route imports any."""

import re
import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from innately.errors import InputError

FUNCTIONS = ("rule", "fitness")
"""A function that the file has under one of these names is given as that keyword."""
REGISTRIES = {
    "learner": ("innately.rnn.catalogue", "LEARNERS"),
    "model": ("innately.evo.models", "MODELS"),
    "search": ("innately.search.registry", "SEARCHES"),
}
_MISSING_FUNCTION = re.compile(rf"\b({'|'.join(FUNCTIONS)})=\.\.\.")
_MISSING_NAME = re.compile(rf"there is no ({'|'.join(REGISTRIES)}) '|or register it$")


@contextmanager
def user_code(files: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Import the files, and give their functions by keyword.

    Within it, a fault in one of the files becomes an `InputError` that names the line, and an error for want
    of code says how to give some.
    """
    paths = list(dict.fromkeys(Path(file).expanduser().absolute() for file in files))
    try:
        yield _functions(paths)
    except (Exception, SystemExit) as error:
        if place := _place(error, paths):
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            raise InputError(f"{place}\n{kind}{getattr(error, 'msg', error)}") from error
        if isinstance(error, InputError) and (remedy := _remedy(str(error), bool(paths))):
            raise InputError(f"{error}\n{remedy}") from error
        raise


def registered() -> list[str]:
    """What users have registered, such as "the model 'mine'". A registry that nothing imported is empty."""
    return [
        f"the {kind} {name!r}"
        for kind, (module, table) in REGISTRIES.items()
        for name, entry in getattr(sys.modules.get(module), table, {}).items()
        if entry is not sys.modules[module].BUILT_IN.get(name)
    ]


def _functions(paths: Sequence[Path]) -> dict[str, Any]:
    functions: dict[str, Any] = {}
    for number, path in enumerate(paths):
        names = _imported(path, f"user_code_{number}")
        for name in filter(lambda name: callable(names.get(name)), FUNCTIONS):
            if functions.setdefault(name, names[name]) is not names[name]:
                raise InputError(f"two of the files given with --code have a function called {name}")
    if paths and not functions and not registered():
        raise InputError(
            f"{paths[-1]} registers no learner, model or search, and has no function called rule or fitness. "
            'Nothing under `if __name__ == "__main__":` is run'
        )
    return functions


def _imported(path: Path, name: str) -> dict[str, Any]:
    """The file's names. It can import its neighbours, though none of them hides a library."""
    if path.suffix.lower() != ".py" or not path.is_file():
        raise InputError(f"--code takes a Python file, whose name ends in .py, and there is none at {path}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return vars(module)


def _place(error: BaseException, paths: Sequence[Path]) -> str:
    """The last line of the user's that an error passed through, if any."""
    lines = [(each.filename, each.lineno, each.line) for each in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno, error.text))
    own = [line for line in lines if Path(line[0]) in paths]
    return "{}, line {}: {}".format(*own[-1][:2], (own[-1][2] or "").strip()) if own else ""


def _remedy(message: str, given: bool) -> str:
    if match := _MISSING_FUNCTION.search(message):
        return f"On the command line, add --code FILE, where the file has it as a function called {match[1]}."
    if _MISSING_NAME.search(message) and not given:
        return "If it is your own, add --code FILE, with the Python file that registers it."
    return ""
