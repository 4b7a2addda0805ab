"""Starting the API's capped processes in milliseconds, with everything imported."""

import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import psutil

from mvcars.jobs.child import launcher
from mvcars.jobs.failures import ChildDied

# Room for a pickled call, which holds the settings, or for the id of a process.
MESSAGE_BYTES = 1 << 16


class Forked(psutil.Process):
    """What `Child` asks of a `multiprocessing.Process`."""

    def is_alive(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return self.is_running() and self.status() != psutil.STATUS_ZOMBIE
        return False

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            super().kill()

    def join(self) -> None:
        self.wait()


class Forker:
    """A process that does nothing but fork. Make it before the API has threads, sockets or locks.

    It is itself a fork of the API. Python's own fork server would import everything a second time.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._begin("fork")

    def launch(self, target: Callable[..., None], line: socket.socket, *arguments: Any) -> Forked:
        """Run `target(line, *arguments)` in a new process."""
        with self._lock:
            if not self._process.is_alive():  # by now the API is not safe to fork
                os.environ["PYTHONSAFEPATH"] = "1"  # or an app.py in the working directory would be imported
                self._begin("spawn")
            try:
                socket.send_fds(self._orders, [pickle.dumps((target, arguments))], [line.fileno()])
                return Forked(int(self._orders.recv(MESSAGE_BYTES)))
            except (OSError, ValueError, psutil.Error):
                raise ChildDied("No process could be started, perhaps for want of memory.") from None

    def _begin(self, start_method: str) -> None:
        self._orders, far_end = socket.socketpair()
        with far_end:
            self._process = launcher(start_method)(_fork_on_order, far_end, self._orders)


def _fork_on_order(orders: socket.socket, apis_end: socket.socket) -> None:
    apis_end.close()  # so that the orders end when the API does
    import_module("app.factory")  # a spawned one starts empty
    orders.setblocking(True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # which leaves no zombies
    with suppress(ConnectionError):
        while (order := socket.recv_fds(orders, MESSAGE_BYTES, 1))[0]:
            with socket.socket(fileno=order[1][0]) as line:
                if pid := os.fork():
                    orders.sendall(b"%d" % pid)
                    continue
                try:
                    orders.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    target, arguments = pickle.loads(order[0])
                    target(line, *arguments)
                finally:
                    os._exit(0)
