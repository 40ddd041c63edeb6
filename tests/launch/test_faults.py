"""Damage, full disks, locks and signals, with the toy study."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import innately
from innately.checkpoints.folder import FORMAT, RunFolder

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def stopped(cli, toy, tmp_path):
    """A run that has saved at 10, 20 and 30 of its 40 generations."""
    for _ in range(3):
        cli("evolve", "--out", tmp_path / "run", "--time-limit", 0)
    toy.slices = 0
    return tmp_path / "run"


def is_undisturbed(folder, **settings):
    return np.array_equal(innately.load(folder).history, innately.evolve(**settings).history)


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def each_file(change):
    return lambda run: [
        change(p) for p in (run / "checkpoints" / "000003").rglob("*") if p.parent.name == "d"
    ]


DAMAGE = {
    "emptied": each_file(lambda path: path.write_bytes(b"")),
    "flipped": each_file(lambda path: flip(path, path.stat().st_size // 2)),
    "no arrays": each_file(Path.unlink),
    "no notes": lambda run: (run / "checkpoints" / "000003" / "_CHECKPOINT_METADATA").write_text("{"),
    "a flipped record": lambda run: flip(run / "records.bin", -3),
    "a short journal": lambda run: os.truncate(run / "records.bin", 25 * 16),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(cli, toy, stopped, damage):
    DAMAGE[damage](stopped)
    code, said = cli("resume", stopped)
    assert (code, toy.slices) == (0, 2)
    assert "Checkpoint 000003 is damaged" in said
    assert sorted(path.name for path in (stopped / "checkpoints").iterdir()) == ["000002", "000004"]
    assert is_undisturbed(stopped)


def test_with_no_sound_checkpoint_the_records_are_left_alone(cli, stopped):
    flip(stopped / "records.bin", 0)
    before = (stopped / "records.bin").read_bytes()
    code, said = cli("resume", stopped)
    assert (code, "no checkpoint" in said, (stopped / "records.bin").read_bytes()) == (1, True, before)
    shutil.rmtree(stopped / "checkpoints")
    assert (cli("resume", stopped)[0], is_undisturbed(stopped)) == (0, True)


def test_what_a_kill_leaves_behind_is_cleared(cli, stopped):
    with (stopped / "records.bin").open("ab") as file:
        file.write(b"half a record")
    (stopped / "checkpoints" / "abc.partial").mkdir()
    (stopped / ".abc.partial").write_text("half a table")
    (stopped / ".lock").write_text("99999999")
    (stopped / "status.json").write_text("")
    (stopped / "config.toml").unlink()
    assert cli("status", stopped)[0] == cli("resume", stopped)[0] == 0
    assert (list(stopped.rglob("*.partial")), is_undisturbed(stopped)) == ([], True)


def test_a_damaged_result_is_noticed_and_made_again(cli, toy, tmp_path):
    cli("evolve", "--out", tmp_path)
    flip(tmp_path / "result.zip", 400)
    with pytest.raises(innately.InputError, match="is damaged"):
        innately.load(tmp_path)
    assert (cli("resume", tmp_path)[0], toy.slices, is_undisturbed(tmp_path)) == (0, 4, True)


@pytest.mark.parametrize("command", [["evolve", "--out"], ["resume"], ["status"], ["report"]])
def test_a_newer_format_is_refused_untouched(cli, tmp_path, contents, command):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1, "anything": "else"}))
    before = contents(tmp_path)
    code, said = cli(*command, tmp_path)
    assert (code, f"is in format {FORMAT + 1}" in said, contents(tmp_path)) == (1, True, before)


def test_a_second_process_is_refused(cli, toy, stopped, monkeypatch):
    monkeypatch.setattr("innately.checkpoints.folder.LOCK_WAIT", 0)
    with RunFolder(stopped).locked():
        code, said = cli("resume", stopped)
    assert (code, "another process is using" in said, toy.slices) == (1, True, 0)


def test_every_write_in_turn_can_fail_and_lose_nothing(cli, tmp_path, monkeypatch):
    """From its nth write on, the disk takes nothing more."""
    opened, allowed, fault = Path.open, [0], errno.ENOSPC

    def failing(path, mode="r", *more, **options):
        if mode[0] in "wa" and path.name != "log.txt":
            allowed[0] -= 1
            if allowed[0] < 0:
                raise OSError(fault, os.strerror(fault))
        return opened(path, mode, *more, **options)

    for writes in range(100):
        command, allowed[0] = (
            ("evolve", "--out", tmp_path / str(writes), "--generations", 20, "--save-every", 0),
            writes,
        )
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", failing)
            code, said = cli(*command)
        if code == 0:
            break
        assert ("cannot write" in said, os.strerror(fault) in said) == (True, True)
        assert (cli(*command)[0], is_undisturbed(tmp_path / str(writes), generations=20)) == (0, True)
    assert 10 < writes < 99


def test_a_save_that_fails_inside_orbax_is_reported(cli, stopped, monkeypatch):
    def full(*_, **__):
        raise ValueError("RESOURCE_EXHAUSTED: No space left on device [source locations='x']")

    with monkeypatch.context() as patch:
        patch.setattr("orbax.checkpoint.Checkpointer.save", full)
        code, said = cli("resume", stopped)
    assert (code, "No space left on device" in said, innately.status(stopped)["state"]) == (
        1,
        True,
        "stopped",
    )
    assert (cli("resume", stopped)[0], is_undisturbed(stopped)) == (0, True)


@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_a_signal_saves_and_exits(cli, toy, tmp_path, monkeypatch, number, name):
    advance, handler = toy.advance, signal.getsignal(number)

    def signalled(self, state, steps):
        if state["done"] == 10:
            signal.raise_signal(number)
        return advance(self, state, steps)

    monkeypatch.setattr(toy, "advance", signalled)
    code, said = cli("evolve", "--out", tmp_path)
    assert (code, f"Stopped by {name} at 20 of 40" in said, signal.getsignal(number)) == (
        128 + number,
        True,
        handler,
    )
    assert (cli("evolve", "--out", tmp_path)[0], toy.slices) == (0, 4)


def test_a_real_process_holds_the_lock_until_it_dies(cli, spawn, tmp_path):
    command = ("evolve", "--out", tmp_path, "--generations", 10**6, "--set", "pause=0.05")
    process = spawn(*command, "--save-every", 0, toy=True)
    while process.poll() is None and not list(tmp_path.glob("checkpoints/0*")):
        time.sleep(0.1)
    assert innately.status(tmp_path)["state"] == "running"
    assert "another process is using" in cli(*command)[1]
    process.kill()
    process.wait()
    assert innately.status(tmp_path)["state"] == "stopped"
    code, said = cli(*command, "--time-limit", 0)
    assert (code, "Carrying on from" in said) == (0, True)


@pytest.mark.parametrize("library", ["argparse", "pydantic", "jax"])
def test_ctrl_c_while_a_library_that_swallows_errors_is_imported(tmp_path, library):
    program = f"""
import signal, sys
class Swallower:
    def find_spec(name, *_):
        if name == {library!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException:
                pass
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Swallower)
from innately.__main__ import main
sys.exit(main())
"""
    command = [sys.executable, "-c", program, "evolve", "demo", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Interrupted. Whatever had been saved is kept.\n")
