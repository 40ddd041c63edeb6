"""Calls functions in another process, which may crash or hang without harming this one.

Requests and replies are lines of JSON. Run as a program, this module is that other process.
"""

import io
import json
import os
import pkgutil
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from innately.errors import InputError

PATIENCE = 180.0  # seconds for one call
SECONDS_TO_DIE = 10.0  # a process that is stuck in a driver may outlast a kill


class Fault(Exception):
    """A call raised an error, or its process crashed."""


class Hang(Fault):
    """A call did not return in time."""


class Worker:
    """A process that starts at the first call. After any fault, the next call gets a new one."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: str, *arguments: Any) -> Any:
        """The result of a function that is named as `module:attribute`. Raises `Fault` if it gives none."""
        process = self._process or self._start()
        assert process.stdin
        with suppress(OSError):  # if it has died, the end of its replies says so
            process.stdin.write(json.dumps([function, arguments]).encode() + b"\n")
        try:
            line = self._replies.get(timeout=PATIENCE)
        except queue.Empty:
            self.close()
            raise Hang(f"it gave no answer in {PATIENCE:g} s") from None
        reply = json.loads(line) if line.endswith(b"\n") else {"error": self._cause_of_death(process)}
        if "error" in reply:
            self.close()  # a driver's error can spoil everything that a process does afterwards
            raise Fault(reply["error"])
        return reply["result"]

    def close(self) -> None:
        """End the process, which frees its devices."""
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_DIE)
            assert process.stdin
            process.stdin.close()
            self._said.close()

    def _start(self) -> subprocess.Popen[bytes]:
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        self._replies: queue.Queue[bytes] = queue.Queue()
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__],  # a crash would lose what a buffer holds
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._said,
            env={
                "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
                **os.environ,
                "PYTHONPATH": os.pathsep.join(sys.path),
            },
        )
        threading.Thread(target=_relay, args=(process.stdout, self._replies), daemon=True).start()
        return process

    def _cause_of_death(self, process: subprocess.Popen[bytes]) -> str:
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_DIE)
        status = process.returncode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._said.seek(0)
        last_lines = self._said.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"its process died ({cause})", *last_lines])


def _relay(stream: Any, lines: queue.Queue[bytes]) -> None:
    """Pass on each line, and then an empty one."""
    with io.BufferedReader(stream) as buffered:
        for line in buffered:
            lines.put(line)
    lines.put(b"")


def _listen(requests: queue.Queue[str]) -> None:
    """When the caller goes, so does this process, even in the middle of a kernel that never ends."""
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints is no reply
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        function, arguments = json.loads(requests.get())
        try:
            reply = {"result": pkgutil.resolve_name(function)(*arguments)}
        except Exception as error:
            reply = {
                "error": str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            }
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
