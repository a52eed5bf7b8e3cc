"""Read a request's fields from JSON or a form, within the limits, and check them."""

import asyncio
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.types import Message

from nmt.server.limits import Refusal

_MOST_FIELDS = 1_000

Fields = dict[str, Any]
Checked = TypeVar("Checked", bound=msgspec.Struct)

_JSON = msgspec.json.Decoder(Fields)


@dataclass(frozen=True)
class Upload:
    name: str  # as the client gave it, so never to be opened
    content: bytes


def limited(request: Request, most_bytes: int, silent_seconds: float) -> Request:
    """Return the request with a body that may neither pass its limit nor stall."""
    received = 0

    def require_within_limit(size: int) -> None:
        if size > most_bytes:
            raise Refusal(413, f"The request is over the limit of {most_bytes:,} bytes. Split it.")

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(silent_seconds):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, "The request stopped before its end. Send it again.") from None
        received += len(message.get("body", b""))
        require_within_limit(received)  # a body in chunks states no length
        return message

    require_within_limit(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def read_fields(request: Request) -> Fields:
    """Return the fields of the body and of the query string. An empty one counts as left out."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if media_type.endswith(("/json", "+json")):
            fields = _JSON.decode(await request.body())
        elif media_type == "multipart/form-data":
            async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
                fields = _collected([(k, await _read(value)) for k, value in form.multi_items()])
        else:
            fields = _form_fields(await request.body())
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


def checked(fields: Fields, kind: type[Checked]) -> Checked:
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
