"""Both real studies in real processes: killed, and spread over devices and processes."""

import json
import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress

import pytest

import innately
from innately.launch import slices
from innately.launch.cli import main
from tests.launch import small

KILLS = int(os.environ.get("INNATELY_TEST_KILLS", "2"))
TWO_DEVICES = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}


def finish(*processes):
    said = [process.communicate(timeout=600)[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), said
    return "".join(said)


def here(*arguments):
    """The command in this process, which has its libraries and its compiled code already."""
    assert main(list(map(str, arguments))) == 0


@pytest.fixture(scope="module", params=["rnn", "evolve"])
def undisturbed(request, tmp_path_factory):
    """A study, and its tables from one device."""
    folder = tmp_path_factory.mktemp(request.param)
    here(*small.command(request.param, folder))
    return request.param, small.tables(folder)


def test_kills_at_random_moments_change_no_table(undisturbed, spawn, tmp_path, capsys):
    """Each process is killed soon after it adds to its records or its log, so that none dies importing."""
    (study, expected), chance = undisturbed, random.Random(0)
    for number in range(0, KILLS, 2):
        command, said = small.command(study, folder := tmp_path / str(number)), ""
        for file, longest in (("records.bin", 0.2), ("log.txt", 2)):
            process = spawn(*command, "--save-every", chance.choice([0, 0, 0.1]))
            _wait_for_growth(folder / file, process)
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=chance.uniform(0, longest))
            process.kill()
            said += process.communicate()[0]
            assert process.returncode in (
                (-signal.SIGKILL,) if file == "records.bin" else (-signal.SIGKILL, 0)
            ), said
        here(*command)
        assert "damaged" not in said + capsys.readouterr().err
        assert small.tables(folder) == expected
        assert list(folder.rglob("*.partial*")) == []


def _wait_for_growth(file, process):
    def size():
        return file.stat().st_size if file.exists() else 0

    before = size()
    while process.poll() is None and size() == before:
        time.sleep(0.05)


def test_a_run_moves_from_one_device_to_four_in_two_processes_and_back(
    undisturbed, spawn, tmp_path, monkeypatch
):
    study, expected = undisturbed
    command = small.command(study, tmp_path)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        cluster = "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", 2

    def done():
        return innately.status(tmp_path)["saved"]

    monkeypatch.setattr(slices.Slices, "steps", small.STEPS)
    here(*command, "--time-limit", 0)
    on_one = done()
    # Only the second process is told to stop, and the first must learn of it.
    pair = (
        spawn(*command, *cluster, "--process-id", 0, **TWO_DEVICES),
        spawn(*command, *cluster, "--process-id", 1, "--time-limit", 0, **TWO_DEVICES),
    )
    finish(*pair)
    assert 0 < on_one < done() < innately.status(tmp_path)["total"]
    here("resume", tmp_path)
    assert small.tables(tmp_path) == expected
    machines = json.loads((tmp_path / "run.json").read_text())["machines"]
    assert [(machine["processes"], machine["devices"]) for machine in machines] == [(2, 4), (1, 1)]
