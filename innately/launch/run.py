"""One run from its settings to its folder: begun, carried on, or found to be finished already."""

import dataclasses
import json
import logging
import pkgutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import tomli_w

from innately.checkpoints.changes import changed_inputs, changed_settings, recordings_of
from innately.checkpoints.fingerprint import fingerprint
from innately.checkpoints.folder import Manifest, RunFolder
from innately.errors import InputError
from innately.files import write_whole
from innately.launch import processes
from innately.launch.configure import as_plain, configure, saved_settings
from innately.launch.controls import Controls
from innately.launch.keepers import FolderKeeper, MemoryKeeper
from innately.launch.kinds import Kind
from innately.launch.log import RunLog, run_log
from innately.launch.loop import drive
from innately.launch.machine import describe_machine, idle_gpu, unused_gpu
from innately.launch.outputs import finished_result, saved_result, set_probe_aside, write_outputs
from innately.launch.progress import Pace
from innately.launch.stopping import Stopped, Stopper
from innately.settings import flattened
from innately.study import Study

MOST_NAMED = 8
logger = logging.getLogger(__name__)


def run(
    kind: Kind,
    config: Any,
    objects: Mapping[str, Any],
    folder: RunFolder | None,
    controls: Controls,
    *,
    resuming: bool = False,
    inherited: Mapping[str, Any] | None = None,
) -> Any:
    """The result of a study.

    Args:
        objects: The inputs that the user gave as Python objects.
        inherited: The settings that the user did not choose, by dotted name. A new run refuses any other
            that it would not use. With None, the user chose none.
    """
    kind = kind.given(vars(config))
    stopper, shown = Stopper(controls.time_limit), controls.progress and processes.is_first()
    with run_log(logging.INFO if shown else logging.WARNING) as log:
        if warning := unused_gpu():
            logger.warning(warning)
        is_new = folder is None or processes.on_first(_is_new, kind, folder)
        study, inputs = processes.on_all(_build, kind, config, objects, shown)
        if is_new and inherited is not None:
            _refuse_unused(study, inherited)
        if (width := study.width()) and (remark := idle_gpu(*width)):
            logger.warning(remark)
        if folder is None:
            with stopper.listening():
                return drive(study, MemoryKeeper(study), controls, stopper)
        code = study.code_fingerprints()
        prints = {name: code.get(name) or fingerprint(value) for name, value in inputs.items()}
        wanted = Manifest(kind.name, as_plain(study.config), prints | dict(code))
        return _Run(kind, study, folder, wanted, inputs, resuming, log).complete(controls, stopper)


def _is_new(kind: Kind, folder: RunFolder) -> bool:
    """Whether the folder holds no run yet. It refuses what can be refused before any input is read."""
    earlier = folder.earlier_run()
    if earlier and earlier.study != kind.name:
        raise InputError(f"{folder.path} holds a run of `innately {earlier.study}`; choose another folder")
    if earlier and not earlier.finished and folder.in_use():
        with folder.locked():
            pass
    return earlier is None


def _refuse_unused(study: Study[Any, Any], inherited: Mapping[str, Any]) -> None:
    now = flattened(as_plain(study.config))

    def is_chosen(name: str) -> bool:
        own = [key for key in now if f"{key}.".startswith(f"{name}.")]
        return not own or any(now[key] != inherited.get(key) for key in own)

    unused = study.unused_settings()
    if lines := [
        f"{name} would have no effect, because {why}" for name, why in unused.items() if is_chosen(name)
    ]:
        raise InputError("\n".join([*lines, f"Leave {'it' if len(lines) == 1 else 'them'} out."]))


def _build(kind: Kind, config: Any, objects: Mapping[str, Any], shown: bool) -> tuple[Any, dict[str, Any]]:
    inputs = kind.inputs(config, objects, shown)
    return pkgutil.resolve_name(kind.study)(config, **inputs), inputs


def _refuse_past(done: int, total: int, unit: str) -> None:
    if done > total:
        raise InputError(f"the run already has {done:,} {unit}, so it cannot end at {total:,}")


@dataclasses.dataclass
class _Run:
    """A run and its folder, which only the first process touches."""

    kind: Kind
    study: Study[Any, Any]
    folder: RunFolder
    manifest: Manifest
    inputs: Mapping[str, Any]
    resuming: bool
    log: RunLog
    earlier: Manifest | None = None
    written: Manifest | None = None

    def complete(self, controls: Controls, stopper: Stopper) -> Any:
        processes.on_all(self._refuse_disagreement, processes.on_first(self._identity))
        if (result := processes.on_first(self._finished, controls.progress)) is not None:
            return result
        with ExitStack() as held:
            processes.on_first(self._claim, held)
            keeper = FolderKeeper(
                self.study,
                self.folder,
                save_every=controls.save_every,
                extensible=self.kind.length is not None,
                migration=self.kind.migration(),
                describe=self._describe,
                after_first_slice=self._note_engines,
                write_line=self.log.write,
            )
            held.enter_context(stopper.listening())
            try:
                result = drive(self.study, keeper, controls, stopper)
                processes.on_first(self._finish, result, keeper)
            except BaseException as error:
                self._give_up(error, keeper)
                raise
        return result

    def _identity(self) -> tuple[Any, ...]:
        settings = {k: v for k, v in flattened(self.manifest.settings).items() if k not in self.kind.paths}
        return self.manifest.inputs, settings

    def _refuse_disagreement(self, identity: tuple[Any, ...]) -> None:
        if identity != self._identity():
            raise InputError("this process's settings or inputs differ from those of process 0")

    def _compare(self) -> None:
        """Refuse another run's folder. Inputs count by their contents, and a resume may change the length."""
        kind, folder, wanted = self.kind, self.folder, self.manifest
        self.earlier = folder.earlier_run()
        if not self.earlier:
            return
        before = as_plain(configure(kind, saved_settings(kind, folder, self.earlier), {}))
        free = (*kind.paths, *kind.uncompared, *self.inputs, kind.length if self.resuming else None)
        settings = changed_settings(before, wanted.settings, free)
        inputs = changed_inputs(self.earlier, wanted, self.inputs, folder.corpus)
        if changes := [*inputs, *settings.values()][:MOST_NAMED]:
            remedy = "Choose another folder, or give the run what it had before."
            if not inputs and list(settings) == [kind.length]:
                remedy = f"To change its length: innately resume DIR --{kind.length} {self._length(wanted)}"
            raise InputError("\n  ".join([f"{folder.path} holds another run:", *changes]) + f"\n{remedy}")

    def _finished(self, shown: bool) -> Any:
        """A finished run needs no lock, so its folder may be read-only."""
        self._compare()
        if self.earlier and self._same_length():
            return finished_result(self.folder, self.earlier, shown)
        return None

    def _length(self, manifest: Manifest) -> Any:
        return manifest.settings.get(str(self.kind.length))

    def _same_length(self) -> bool:
        return self._length(self.earlier or self.manifest) == self._length(self.manifest)

    def _refuse_shorter(self) -> None:
        """A result is never replaced by a shorter one, even if no checkpoint says how far the run went."""
        if not (self.earlier and self.kind.length):
            return
        reached = self._length(self.earlier) if self.earlier.finished else 0
        if self.folder.result.exists() and not reached:
            with suppress(InputError):
                reached = getattr(saved_result(self.folder.result, self.earlier).config, self.kind.length)
        _refuse_past(reached, self._length(self.manifest), self.study.unit)

    def _claim(self, held: ExitStack) -> None:
        held.enter_context(self.folder.locked())
        self._compare()
        self._refuse_shorter()
        before, machine = self.earlier or self.manifest, describe_machine()
        self.manifest.machines = [*(other for other in before.machines if other != machine), machine]
        self.manifest.engine = before.engine
        if not self.earlier:
            self._write_manifest()
        self.log.open(self.folder.log)
        self.log.write(f"innately {self.kind.name}: " + ", ".join(f"{k} {v}" for k, v in machine.items()))

    def _describe(self, pace: Pace) -> None:
        """`config.toml` goes first: a kill between the two leaves a length that the next resume takes up."""
        _refuse_past(pace.done, pace.total, pace.unit)
        if self.written is None or not self.folder.config.exists():
            write_whole(self.folder.config, tomli_w.dumps(self.manifest.settings))
            for recordings in filter(None, map(recordings_of, self.inputs.values())):
                write_whole(self.folder.corpus, json.dumps(recordings, indent=0))
            for name, copy in self.kind.copied:
                if name in self.manifest.settings and not (self.folder.path / copy).exists():
                    write_whole(self.folder.path / copy, Path(self.manifest.settings[name]).read_bytes())
        self._write_manifest()

    def _write_manifest(self) -> None:
        if self.manifest != self.written:
            self.folder.write_manifest(self.manifest)
            self.written = dataclasses.replace(self.manifest)

    def _note_engines(self) -> None:
        self.manifest.engine = list(dict.fromkeys([*self.manifest.engine, *map(str, self.study.engines())]))
        self._write_manifest()

    def _finish(self, result: Any, keeper: FolderKeeper) -> None:
        self._note_engines()
        if self.earlier and not (self.earlier.finished and self._same_length()):
            set_probe_aside(self.folder)
        write_outputs(self.folder, self.manifest, result)
        keeper.checkpoints.wait()
        self.manifest.finished = True
        self._write_manifest()
        self.log.write("Finished.")

    def _give_up(self, error: BaseException, keeper: FolderKeeper) -> None:
        """A new run that is refused before any work leaves nothing in the way of the mended command."""
        with suppress(InputError):
            keeper.checkpoints.wait()
        self.log.write(str(error) if isinstance(error, InputError | Stopped) else f"Ended by {error!r}")
        if processes.is_first() and isinstance(error, Exception) and not (self.earlier or keeper.slices):
            folder = self.folder
            begun = [folder.config, folder.corpus, folder.status, folder.log, folder.records]
            copies = [folder.path / copy for _, copy in self.kind.copied]
            with suppress(OSError):
                for path in (*begun, *copies, folder.manifest):
                    path.unlink(missing_ok=True)
