"""Read a request's fields from JSON or a form, within the limits, and check them."""

import asyncio
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.types import Message

from nmt.server.limits import Limits, Refusal, too_large

MULTIPART = "multipart/form-data"

_MOST_FIELDS = 1_000
_QUICK_FORM_BYTES = 20_000  # a larger one takes the event loop milliseconds to decode

Fields = dict[str, Any]
Checked = TypeVar("Checked", bound=msgspec.Struct)

_JSON = msgspec.json.Decoder(Fields)


@dataclass(frozen=True)
class Upload:
    name: str  # as the client gave it, so never to be opened
    content: bytes


def limit_body(request: Request, is_file: bool, limits: Limits) -> Request:
    """Return the request with a body that may neither pass its limit nor stall."""
    most_bytes = limits.file_bytes if is_file else limits.text_bytes
    received, started = 0, time.monotonic()

    async def receive() -> Message:
        nonlocal received
        late = time.monotonic() - started - received / limits.slowest_bytes_per_second
        try:
            async with asyncio.timeout(limits.silent_seconds - max(0, late)):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, "The request came too slowly. Send it again.") from None
        received += len(message.get("body", b""))
        if received > most_bytes:  # a body in chunks states no length
            raise too_large("The request", most_bytes, "bytes")
        return message

    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large("The request", most_bytes, "bytes")
    if is_file and _media_type(request) != MULTIPART:
        raise Refusal(400, f"Invalid request: send the file as {MULTIPART}")
    return Request(request.scope, receive)


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_fields(request: Request) -> Fields:
    """Return the fields of the body and of the query string. An empty one counts as left out."""
    media_type = _media_type(request)
    try:
        if media_type.endswith(("/json", "+json")):
            fields = _JSON.decode(await request.body())
        elif media_type == MULTIPART:
            async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
                fields = _collected([(k, await _read(value)) for k, value in form.multi_items()])
        elif len(body := await request.body()) > _QUICK_FORM_BYTES:
            fields = await asyncio.to_thread(_form_fields, body)
        else:
            fields = _form_fields(body)
        if query := request.scope["query_string"]:
            fields = _form_fields(query) | fields
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal(400, f"Invalid JSON format: {error}") from None
    except UnicodeDecodeError:
        raise Refusal(400, "Invalid request: the text is not in UTF-8") from None
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _form_fields(encoded: bytes) -> Fields:
    # Starlette would read the unescaped UTF-8 of `curl -d q=Grüße` as Latin-1.
    return _collected(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


async def _read(value: str | UploadFile) -> str | Upload:
    return value if isinstance(value, str) else Upload(value.filename or "", await value.read())


def _collected(pairs: Iterable[tuple[str, Any]]) -> Fields:
    """A form gives a list by repeating its name."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def require_key(fields: Fields, key: str | None) -> None:
    if not key:
        return
    if "api_key" not in fields:
        raise Refusal(403, "This server needs an API key. Ask its operator for it.")
    if not secrets.compare_digest(str(fields["api_key"]).encode(), key.encode()):
        raise Refusal(403, "Invalid API key")


def check_fields(fields: Fields, kind: type[Checked]) -> Checked:
    for name in _required(kind):
        if name not in fields:
            raise Refusal(400, f"Invalid request: missing {name} parameter")
    try:
        return msgspec.convert(fields, kind, strict=False)  # a form's numbers are strings
    except msgspec.ValidationError as error:
        fault, _, name = str(error).partition(" - at `$.")
        raise Refusal(400, f"Invalid request: {name.rstrip('`')} parameter: {fault}") from None


@cache
def _required(kind: type[msgspec.Struct]) -> list[str]:
    return [field.name for field in msgspec.structs.fields(kind) if field.required]
