"""The grammar of the command line. It imports nothing heavy, so that help is instant."""

import argparse
import importlib
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from innately import __version__
from innately.errors import suggestion
from innately.launch.controls import SAVE_EVERY
from innately.launch.kinds import KINDS

OWN_MODULES = ("probe", "rear", "abx", "corpus", "doctor")
CODE = "a Python file of yours to import first: its learner, model, search, rule or fitness"
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
SETTINGS = {
    "restarts": ("N", "networks in each cell of the design"),
    "features": ("FILE", "a feature table, or the name of one, such as hayes2009"),
    "words": ("FILE", "words to train on: labelled, or a plain lexicon"),
    "test": ("FILE", "words to score after training"),
    "trials": ("FILE", "a table of what each subject meets, in place of a design"),
    "evolved": ("RUN", "a run of evolve-learner, whose learner every network is born as"),
    "subjects": ("N", "subjects in each group of a design"),
    "corpus": ("PATH", "a folder of labelled speech (without one, a new run uses synthetic speech)"),
    "generations": ("N", "how many generations there are in all"),
    "replicates": ("N", "independent evolutions, run as one batch"),
    "seed": ("N", "the seed of every random draw"),
    "engine": ("auto|fused|xla", "auto takes fused wherever it can run the model"),
}


class Once(argparse.Action):
    """Stores an option's value, and refuses a second, which would silently replace it."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: Any = None
    ) -> None:
        given = vars(namespace).setdefault("_given", {})
        if given.setdefault(self.dest, values) != values:
            parser.error(f"{option} is given twice, and takes one value")
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, and offers the nearest name for a mistyped option or command."""

    def __init__(self, is_command: bool = True, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)
        self.register("action", None, Once)
        if is_command:
            self.add_argument("--code", action="append", default=argparse.SUPPRESS, metavar="FILE", help=CODE)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown and unknown[0].startswith("-"):
            name, options = unknown[0].partition("=")[0], self._option_string_actions
            others = " Any setting can be given as --set NAME=VALUE." if "--set" in options else ""
            self.error(f"there is no option {name}{suggestion(name, options)}{others}")
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        if choice := re.search(r"invalid choice: '?([^']*)'? \(choose from (.*)\)", message):
            message += suggestion(choice[1], choice[2].replace("'", "").split(", "))
        print(f"{self.prog}: error: {message}\n`{self.prog} --help` says more.", file=sys.stderr)
        self.exit(2)


def parser(chosen: str | None) -> Parser:
    """A command that has a module of its own is spelt out only if it is the `chosen` one."""
    top = Parser(False, prog="innately", description="Ask which biases in learning speech are built in.")
    top.add_argument("--version", action="version", version=f"innately {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, purpose: str, folder: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name == chosen and name in OWN_MODULES:
            module = importlib.import_module(f"innately.launch.{name}_command")
            module.add_arguments(added)
            added.set_defaults(perform=module.run)
        if folder:
            added.add_argument("folder", metavar="DIR", help="a run folder")
        return added

    rnn = command("rnn", "train many networks on sound patterns or words (Doucette 2017)")
    _add_study(rnn, "rnn", ["restarts", "features", "words", "test", "evolved"])
    experiment = command("experiment", "run an experiment as it is run on people: exposure, then tests")
    _add_study(
        experiment, "experiment", ["trials", "features", "subjects", "restarts", "evolved", "generations"]
    )
    evolve = command("evolve", "evolve learning rules for speech (Nakisa & Plunkett 1997)")
    _add_study(evolve, "evolve", ["corpus", "generations", "replicates"])
    born = command("evolve-learner", "evolve the weights and rates that a pattern learner is born with")
    _add_study(born, "evolve-learner", ["features", "generations", "replicates"])
    resume = command("resume", "carry on with a run, or extend a finished one", folder=True)
    _add_settings(resume, ["generations", "corpus", "features", "words", "test", "trials", "evolved"])
    _add_controls(resume)
    status = command("status", "say how far a run is, how fast, and when it last saved", folder=True)
    status.add_argument("--json", action="store_true", help="print JSON, for a script")
    command("probe", "measure an evolved network, and test the paper's claims")
    command("rear", "rear a genome on several languages, and test whether it attunes")
    encode = command("encode", "turn recordings into the evolved code", folder=True)
    encode.add_argument("audio", metavar="AUDIO", help="a recording, or a folder of them")
    encode.add_argument(
        "--out", required=True, metavar="FOLDER", help="gets a (frames, outputs) .npy for each"
    )
    encode.add_argument(
        "--overwrite", action="store_true", help="replace .npy files that hold something else"
    )
    report = command("report", "write a run's tables and report.html, finished or not", folder=True)
    report.add_argument(
        "--out", metavar="FOLDER", help="where to write (default: DIR, or DIR-so-far until the run ends)"
    )
    command("abx", "score any folder of speech codes by ABX discrimination")
    command("corpus", "inspect or download a speech corpus")
    command("doctor", "check and time every built-in model on this machine")
    return top


def seconds(text: str) -> float:
    """`90`, `90s`, `15m`, `12h` or `7d`."""
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *([smhd]?)", text.strip().lower())):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time; write seconds, or as in 90s, 15m, 12h or 7d"
        )
    return float(match[1] + (match[2] or "")) * SECONDS_IN[match[3]]


def _add_study(command: argparse.ArgumentParser, name: str, settings: Sequence[str]) -> None:
    usual = "the built-in world" if name == "evolve-learner" else "the paper"
    title, default = ("DESIGN", "") if name == "experiment" else ("CONFIG", f" (default: {usual})")
    command.add_argument("config", nargs="?", metavar=title, help=f"a TOML file or a preset{default}")
    command.add_argument(
        "--out", required=True, metavar="DIR", help="the run folder; the same command resumes"
    )
    _add_settings(command, [*settings, "seed", "engine"])
    _add_controls(command)
    presets = [f"  {preset:<18}{purpose}" for preset, purpose in KINDS[name].purposes().items()]
    command.epilog = "\n".join(["presets:", *presets]).replace("%", "%%")


def _add_settings(command: argparse.ArgumentParser, names: Sequence[str]) -> None:
    group = command.add_argument_group("settings")
    for name in names:
        option = "--from" if name == "evolved" else f"--{name}"
        group.add_argument(option, dest=name, metavar=SETTINGS[name][0], help=SETTINGS[name][1])
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any setting, written as in TOML; repeatable",
    )


def _add_controls(command: argparse.ArgumentParser) -> None:
    long = command.add_argument_group("long runs (a time is in seconds, or as in 15m, 12h or 7d)")
    long.add_argument(
        "--save-every",
        type=seconds,
        default=SAVE_EVERY,
        metavar="SECONDS",
        help="between checkpoints (%(default)g)",
    )
    long.add_argument("--time-limit", type=seconds, metavar="SECONDS", help="save and exit after this long")
    long.add_argument("--quiet", action="store_true", help="show no progress")
    many = command.add_argument_group("several machines (one process on each)")
    many.add_argument("--coordinator", metavar="HOST:PORT", help="the address of process 0")
    many.add_argument("--processes", type=int, metavar="N", help="how many there are")
    many.add_argument("--process-id", type=int, metavar="K", help="which this is, from 0")
    many.add_argument(
        "--bind", metavar="HOST:PORT", help="where process 0 listens, if not at the coordinator"
    )
