"""The command `innately`."""

import atexit
import gc
import json
import logging
import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from innately.errors import InputError
from innately.launch.arguments import SETTINGS, parser
from innately.launch.controls import Controls
from innately.launch.kinds import KINDS
from innately.launch.progress import say
from innately.launch.stopping import Stopped
from innately.launch.user_code import user_code
from innately.reports.page import printable

COMPILING = ("rnn", "experiment", "evolve", "evolve-learner", "resume", "probe", "rear", "encode")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. JAX's cache is turned on only if there is no `argv`."""
    words = sys.argv[1:] if argv is None else argv
    grammar = parser(next(iter(words), None))
    arguments = grammar.parse_args(words)
    if arguments.command is None:
        grammar.print_help()
        return 0
    try:
        if argv is None:
            _set_up_process(arguments)
        _join(arguments)  # before the user's code, which may start a device
        with user_code(getattr(arguments, "code", ())) as arguments.functions:
            (COMMANDS.get(arguments.command) or arguments.perform)(arguments)
        sys.stdout.flush()
    except InputError as error:
        say(f"innately: error: {printable(str(error))}")
        return 1
    except Stopped as stopped:
        say(str(stopped))
        return stopped.exit_code
    except KeyboardInterrupt:
        say("Interrupted. Whatever had been saved is kept.")
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, MemoryError) as error:
        say(f"innately: error: {printable(str(error)) or 'out of memory'}")
        return 1
    return 0


def _set_up_process(arguments: Namespace) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Looking for garbage among the objects of large libraries takes a quarter of the time to import them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if arguments.command in COMPILING:
        from innately.launch.machine import keep_compiled_code

        _hush_orbax()
        keep_compiled_code()


def _hush_orbax() -> None:
    """We explain a failed save. orbax would log a traceback, and its unfinished writes raise others."""
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    show = sys.unraisablehook
    sys.unraisablehook = lambda fault: None if str(fault.exc_value) == "Event loop is closed" else show(fault)


def _study(arguments: Namespace) -> None:
    from innately.launch.start import start

    kind, settings = KINDS[arguments.command], _settings(arguments)
    _conclude(start(kind, arguments.config, arguments.out, settings, _controls(arguments)), arguments.out)


def _resume(arguments: Namespace) -> None:
    from innately.launch.start import carry_on

    _conclude(carry_on(arguments.folder, _settings(arguments), _controls(arguments)), arguments.folder)


def _status(arguments: Namespace) -> None:
    from innately.launch.status import describe, status

    facts = status(arguments.folder)
    print(json.dumps(facts, indent=2) if arguments.json else printable(describe(facts)))


def _encode(arguments: Namespace) -> None:
    from innately.launch.encode import write_codes

    print(write_codes(arguments.folder, arguments.audio, arguments.out, overwrite=arguments.overwrite))


def _report(arguments: Namespace) -> None:
    from innately.checkpoints.folder import RunFolder
    from innately.launch.api import report
    from innately.launch.outputs import home

    out = arguments.out or str(home(RunFolder(arguments.folder)).path)
    _print_summary(report(arguments.folder, out), arguments.folder, out)


def _settings(arguments: Namespace) -> dict[str, Any]:
    from innately.launch.configure import parse_assignments

    named = {name: value for name in SETTINGS if (value := getattr(arguments, name, None)) is not None}
    assigned = parse_assignments(arguments.set)
    for name in named.keys() & assigned.keys():
        raise InputError(f"{name} is given twice, by --{name} and by --set")
    functions = arguments.functions if arguments.functions and _is_evolution(arguments) else {}
    for name in functions.keys() & assigned.keys():
        raise InputError(f"{name} is given twice, by --code and by --set")
    for name in functions if not arguments.quiet else ():
        say(f"The {name} is the function {name}() in your --code file.")
    return named | assigned | functions


def _is_evolution(arguments: Namespace) -> bool:
    from innately.checkpoints.folder import RunFolder

    resumed = arguments.command == "resume"
    return (RunFolder(arguments.folder).read_manifest().study if resumed else arguments.command) == "evolve"


def _join(arguments: Namespace) -> None:
    """Join the other processes, if any."""
    cluster = tuple(getattr(arguments, name, None) for name in ("coordinator", "processes", "process_id"))
    if cluster != (None, None, None):
        if None in cluster or not 0 <= arguments.process_id < arguments.processes:
            raise InputError(
                "give --coordinator HOST:PORT, --processes N and a --process-id below N, all three"
            )
        for address in filter(None, (arguments.coordinator, arguments.bind)):
            if not re.fullmatch(r".+:\d{1,5}", address):
                raise InputError(f"{address!r} is not of the form HOST:PORT")
        from innately.launch import processes

        processes.join(arguments.coordinator, arguments.processes, arguments.process_id, arguments.bind)


def _controls(arguments: Namespace) -> Controls:
    return Controls(None, not arguments.quiet, arguments.save_every, arguments.time_limit)


def _conclude(result: Any, folder: str) -> None:
    from innately.launch import processes

    if processes.is_first():
        _print_summary(result, folder)


def _print_summary(result: Any, folder: str, out: str | None = None) -> None:
    from innately.checkpoints.folder import RunFolder
    from innately.launch.outputs import summary

    study = RunFolder(folder).read_manifest().study
    print(f"\n{summary(study, result)}\n\nThe report is {RunFolder(out or folder).report}")


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "rnn": _study,
    "experiment": _study,
    "evolve": _study,
    "evolve-learner": _study,
    "resume": _resume,
    "status": _status,
    "encode": _encode,
    "report": _report,
}
