"""Run the application under uvicorn, on a socket of our own."""

import asyncio
import errno
import logging
import socket
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmt.errors import NmtError
from nmt.server.app import App

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75  # longer than a proxy keeps its side open, so that it never meets a reset
_LAST_BYTES_SECONDS = 30  # for slow clients to receive the last answers


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        is_taken = isinstance(error, OSError) and error.errno in (errno.EADDRINUSE, errno.EACCES)
        advice = "Choose another --port." if is_taken else "Give --host an address of this machine."
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise NmtError(f"Cannot listen on {host}, port {port}: {reason}. {advice}") from error
    # asyncio sets this only on sockets that it made. Without it, each answer is 40 ms late.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_local(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _protocol(header_seconds: float) -> type[asyncio.Protocol]:
    class Protocol(HttpToolsProtocol):
        """uvicorn would wait for ever for a request's headers."""

        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._start_timer()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            self._start_timer()

        def on_headers_complete(self) -> None:
            self._stop_timer()
            super().on_headers_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_timer()
            super().connection_lost(exc)

        def _start_timer(self) -> None:
            is_answering = self.cycle is not None and not self.cycle.response_complete
            if not (self._timer or is_answering):
                self._timer = self.loop.call_later(header_seconds, self.transport.close)

        def _stop_timer(self) -> None:
            if self._timer:
                self._timer.cancel()
                self._timer = None

    return Protocol


class Server(uvicorn.Server):
    """uvicorn closes its port first, but a client whose file was accepted has yet to fetch it."""

    def __init__(self, app: App) -> None:
        self._app = app
        config = uvicorn.Config(
            app,
            http=_protocol(app.limits.header_seconds),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # an address can hold text, a key or a download's name
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_LAST_BYTES_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Finishing the requests that were accepted. Ctrl-C gives them up.")
        await self._app.finish(is_forced=lambda: self.force_exit)
        await super().shutdown(sockets)
