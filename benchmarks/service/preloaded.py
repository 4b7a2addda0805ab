"""Running `mvcars api` or `mvcars worker` without their imports, which are most of a start."""

import multiprocessing
import os
import sys
import time
from pathlib import Path

from mvcars.cli import main
from mvcars.cli.processes import Process, die_with_parent, mvcars_command

PARTS = [mvcars_command("api"), mvcars_command("worker")]


class Preloaded(Process):
    """It forks from a process that has done the imports, and then runs the command as ever."""

    def start(self) -> None:
        multiprocessing.set_forkserver_preload(["app.server", "worker.tasks", __name__])
        facts = self._command[-1], self._env, self._options["cwd"], self._options["stderr"].name
        self._popen, self._swept = _AsPopen(target=_run, args=facts), False
        self._popen.start()
        while self.status is None and os.getpgid(self.pid) != self.pid:  # its group must be there to signal
            time.sleep(0.001)


class _AsPopen(multiprocessing.context.ForkServerProcess):
    def poll(self) -> int | None:
        return self.exitcode

    def wait(self, seconds: float | None = None) -> None:
        self.join(seconds)


def _run(part: str, env: dict[str, str], cwd: Path, log: str) -> None:
    os.setpgid(0, 0)
    die_with_parent()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    with Path(log).open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv[1:] = [part]
    main()
