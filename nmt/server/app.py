"""The ASGI application: who may ask, how much at once, and how every answer and error is sent."""

import asyncio
import logging
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib import resources

import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from nmt.errors import NmtError
from nmt.server.bodies import check_fields, limit_body, read_fields, require_key
from nmt.server.corrections import Corrections
from nmt.server.limits import Limits, Refusal, too_busy
from nmt.server.messages import Error, FileRequest
from nmt.server.models import Models
from nmt.server.openapi import Operation, description
from nmt.server.origins import is_from_another_site, may_be_another_sites_name
from nmt.server.routes import Routes

log = logging.getLogger(__name__)

_LOCAL_HOST = re.compile(r"(?i)(?:localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?")
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
]
_CLIENT_HAS_GONE = 499  # nginx's status for it; nobody receives it
_POLL_SECONDS = 0.05

Endpoint = Callable[[Request], Awaitable[Response]]


class App:
    def __init__(
        self,
        models: Models,
        api_key: str | None,
        local_name: str | None,
        limits: Limits,
        corrections: Corrections | None = None,
    ) -> None:
        """With a `local_name`, it answers only to that and to the usual names of this machine."""
        self._api_key, self._local_name, self.limits = api_key, local_name, limits
        self._routes = Routes(models, limits, bool(api_key), corrections)
        self._takes_corrections = bool(corrections)
        self.requests = self._files = 0  # that have been accepted, and not yet answered
        self._is_stopping = False
        operations = self._routes.operations
        routes = [Route(op.path, self._endpoint(op), methods=[op.method]) for op in operations]
        openapi = _constant(msgspec.json.encode(description(operations)), "application/json")
        routes += [Route("/openapi.json", openapi), Route("/spec", openapi)]
        for path, (name, media_type) in _PAGE.items():
            content = resources.files("nmt.server").joinpath("page", name).read_bytes()
            routes.append(Route(path, _constant(content, media_type)))
        # Other sites' pages may read the answers only if a key decides who gets any.
        cors = Middleware(
            CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
        )
        self._app = Starlette(
            routes=routes,
            middleware=[cors] if api_key else [],
            exception_handlers={HTTPException: lambda _, error: _error_response(error)},
        )
        self._app.router.redirect_slashes = False  # the redirect would lead past a proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._is_foreign(Headers(scope=scope).get("host", "")):
            refusal = Refusal(
                403,
                "This server answers only at localhost. A proxy must send that as the Host header; "
                "for other machines to reach it directly, start it with --host.",
            )
            await _error_response(refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _is_foreign(self, host: str) -> bool:
        """Any site can point its own name at 127.0.0.1, and its pages would then be let in.

        A browser always sends a name. A proxy's health check may send none.
        """
        if self._local_name is None or not host or _LOCAL_HOST.fullmatch(host):
            return False
        return host.partition(":")[0].lower() != self._local_name.lower()

    async def finish(self, is_forced: Callable[[], bool]) -> None:
        """Take no more work, and return when what was taken is done, and its files are fetched."""
        self._is_stopping = True
        while self.requests and not is_forced():
            await asyncio.sleep(_POLL_SECONDS)
        deadline = time.monotonic() + self.limits.last_download_seconds
        while self._routes.downloads.are_awaited and time.monotonic() < deadline:
            if is_forced():
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _endpoint(self, operation: Operation) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            try:
                if self._is_stopping and not operation.while_stopping:
                    raise _stopping()
                if operation.request:
                    answer = await self._answer_post(operation, operation.request, request)
                else:
                    answer = await operation.handler(request)
                return _secured(answer) if isinstance(answer, Response) else _json_response(answer)
            except asyncio.CancelledError:  # by a second Ctrl-C
                return _error_response(_stopping())
            except Exception as error:
                return _error_response(error)

        return endpoint

    async def _answer_post(
        self, operation: Operation, kind: type[msgspec.Struct], request: Request
    ) -> object:
        if operation.for_corrections:
            self._require_corrections_allowed(request.headers)
        is_file = kind is FileRequest
        body = limit_body(request, is_file, self.limits)
        with self._admitted(is_file):
            fields = await read_fields(body)
            require_key(fields, self._api_key)
            work = operation.handler(request, check_fields(fields, kind))
            return await _unless_client_goes(request, work)

    def _require_corrections_allowed(self, headers: Headers) -> None:
        if not self._takes_corrections:
            raise Refusal(403, "Suggestions are disabled on this server.")  # LibreTranslate's words
        if is_from_another_site(headers):
            raise Refusal(403, "This server takes no corrections from another site's page.")
        if not (self._api_key or self._local_name) and may_be_another_sites_name(headers):
            raise Refusal(
                403,
                "Under this name, the server takes corrections only if it has an API key. Ask its "
                "operator to set one, or open it by its IP address.",
            )

    @contextmanager
    def _admitted(self, is_file: bool) -> Iterator[None]:
        if self.requests >= self.limits.requests:
            raise too_busy("too many requests are waiting")
        if is_file and self._files >= self.limits.files:
            raise too_busy("too many files are waiting")
        files = 1 if is_file else 0
        self.requests += 1
        self._files += files
        try:
            yield
        finally:
            self.requests -= 1
            self._files -= files


async def _unless_client_goes(request: Request, work: Awaitable[object]) -> object:
    """Once the body has been read, the only message left to come is that the client has gone."""
    answering = asyncio.current_task()
    assert answering

    async def watch() -> None:
        await request.receive()
        answering.cancel()

    watcher = asyncio.create_task(watch())
    try:
        return await work
    except asyncio.CancelledError:
        if not watcher.done():
            raise
        answering.uncancel()
        raise ClientDisconnect from None
    finally:
        watcher.cancel()


def _stopping() -> Refusal:
    return Refusal(503, "The server is stopping. Try again in a moment.")


def _constant(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return _secured(Response(content, media_type=media_type))

    return endpoint


def _secured(response: Response) -> Response:
    response.raw_headers += _HEADERS
    return response


def _json_response(answer: object, status: int = 200) -> Response:
    return _secured(Response(msgspec.json.encode(answer), status, media_type="application/json"))


def _error_response(error: Exception) -> Response:
    headers = {}
    if isinstance(error, Refusal):
        status, message = error.status, str(error)
        headers = {"retry-after": "1"} if status in (429, 503) else {}
    elif isinstance(error, NmtError):
        status, message = 400, error.message(lambda option: f"{option.name}={option.value}")
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, {**(error.headers or {})}
    elif isinstance(error, ClientDisconnect):
        status, message = _CLIENT_HAS_GONE, ""
    else:
        status, message = 500, "Cannot translate this. The server's log says where it failed."
        # Not the error's own message, which may quote the user's text.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error(f"A request failed with {type(error).__name__}. Please report this:\n{frames}")
    response = _json_response(Error(message), status)
    response.headers.update(headers)
    return response
