"""Running the API under uvicorn."""

import math
import socket

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.factory import create_app
from app.service import Service
from mvcars.jobs.logs import log
from mvcars.jobs.settings import Settings

# Longer than the minute for which proxies keep a connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
HEADER_BYTES = 65_536


class BoundedHeaders(HttpToolsProtocol):
    """Uvicorn would gather headers of any size, in time that grows with its square, before a key is asked."""

    _gathered = 0  # since the parser last handed something on

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than the limit of {HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)


class Server(uvicorn.Server):
    def __init__(self, settings: Settings) -> None:
        self._service = Service(settings)
        config = uvicorn.Config(
            create_app(self._service),
            host=settings.host,
            port=settings.port,
            http=BoundedHeaders,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.shutdown_seconds),
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        log.info("api_listening", host=self.config.host, port=self.config.port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.endings.close()
        await super().shutdown(sockets)
