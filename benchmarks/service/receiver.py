"""A LIMS's end of a webhook, on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/hook"
        self.status = 204
        self.location = ""
        self.calls: list[tuple[dict[str, str], bytes]] = []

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
            self.server.calls.append((dict(self.headers), body))
            self.send_response(status)
            self.send_header("Location", self.server.location)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def receiving() -> Iterator[Receiver]:
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
