"""A LIMS's end of a webhook, on loopback."""

import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' * bool(tls)}://{self.host}/hook"
        self.status = 204
        self.location = ""
        self.calls: list[tuple[dict[str, str], bytes]] = []
        self.held = 0
        self.release = threading.Event()

    @contextmanager
    def holding(self) -> Iterator[str]:
        """An address at which no call is answered until the block ends."""
        self.release.clear()
        try:
            yield f"http://{self.host}/slow"
        finally:
            self.release.set()

    def calls_for(self, job_id: str) -> list[tuple[dict[str, str], bytes]]:
        return [call for call in self.calls if json.loads(call[1])["data"]["id"] == job_id]


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def handle(self) -> None:
        with suppress(ConnectionError):  # the sender may be killed at any point
            super().handle()

    def do_POST(self) -> None:
        status, length = self.server.status, int(self.headers.get("Content-Length", -1))
        if length >= 0 and len(body := self.rfile.read(length)) == length:
            if self.path == "/slow":
                self.server.held += 1
                self.server.release.wait()
            else:
                self.server.calls.append((dict(self.headers), body))
            self.send_response(status)
            self.send_header("Location", self.server.location)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def receiving(tls: ssl.SSLContext | None = None) -> Iterator[Receiver]:
    with Receiver(tls) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
