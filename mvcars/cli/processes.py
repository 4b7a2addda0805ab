"""A program that is kept running, and that leaves nothing behind."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

PR_SET_PDEATHSIG = 1


def mvcars_command(*arguments: str) -> list[str]:
    """-P keeps the working directory, with any app.py or worker.py in it, off the import path."""
    return [sys.executable, "-P", "-m", "mvcars.cli", *arguments]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


class Process:
    """It leads a group of its own, so that Ctrl-C reaches only the parent, and its children go with it."""

    def __init__(self, name: str, command: Sequence[str], env: Mapping[str, str], **options: Any) -> None:
        self.name = name
        self._command, self._env, self._options = command, env, options
        self.start()

    def start(self) -> None:
        self._popen = subprocess.Popen(
            self._command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            process_group=0,
            preexec_fn=die_with_parent,
            **self._options,
        )
        self._swept = False

    @property
    def pid(self) -> int:
        return self._popen.pid

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it runs."""
        return self._popen.poll()

    def ask_to_stop(self) -> None:
        self._popen.terminate()

    def end(self, seconds: float = 0) -> None:
        """Wait that long for it to exit, and then kill what remains of it."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(seconds)
        if not self._swept:  # only once: the group's number may later be another's
            self._swept = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait()


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
