"""Describe the API in OpenAPI 3.1."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

import nmt
from nmt.server.bodies import MULTIPART
from nmt.server.messages import Error, FileRequest

_JSON, _FORM = "application/json", "application/x-www-form-urlencoded"
_REFUSALS = {
    400: "The request is not valid.",
    403: "The API key is missing or wrong.",
    408: "The body came too slowly.",
    413: "The text or the file is over the limit.",
    429: "The queue is full.",
    503: "The server is stopping.",
}
_CORRECTION_REFUSALS = {
    403: "The server takes no corrections, the API key is wrong, or another site's page asks.",
    404: "There is no correction to take back.",
    507: "The file of corrections is full, or cannot be written.",
}


@dataclass(frozen=True)
class Operation:
    """A POST if it takes a `request`, or else a GET. Its handler's docstring is its summary."""

    path: str
    handler: Callable[..., Coroutine[Any, Any, object]]
    answer: Any  # its type; `bytes` for a file
    request: type[msgspec.Struct] | None = None
    while_stopping: bool = False  # it still answers then
    for_corrections: bool = False  # it needs --corrections, and refuses other sites' pages

    @property
    def method(self) -> str:
        return "POST" if self.request else "GET"


def description(operations: Sequence[Operation]) -> dict[str, Any]:
    types = [Error, *(kind for each in operations for kind in (each.answer, each.request) if kind)]
    references, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, references, strict=True))

    def content(kind: Any, *media_types: str) -> dict[str, Any]:
        if kind is bytes:
            return {"content": {"application/octet-stream": {}}}
        return {"content": {each: {"schema": schemas[kind]} for each in media_types}}

    def described(operation: Operation) -> dict[str, Any]:
        answers = {"200": {"description": "Done.", **content(operation.answer, _JSON)}}
        fields: dict[str, Any] = {
            "operationId": operation.handler.__name__,
            "summary": (operation.handler.__doc__ or "").partition("\n")[0],
            "responses": answers,
        }
        refusals: dict[Any, str] = {"default": "An error."}
        if request := operation.request:
            media_types = [MULTIPART] if request is FileRequest else [_JSON, _FORM, MULTIPART]
            fields["requestBody"] = {"required": True, **content(request, *media_types)}
            refusals = _REFUSALS | (_CORRECTION_REFUSALS if operation.for_corrections else {})
        for status, meaning in refusals.items():
            answers[str(status)] = {"description": meaning, **content(Error, _JSON)}
        if name := operation.path.partition("{")[2].removesuffix("}"):
            parameter = {"name": name, "in": "path", "required": True}
            fields["parameters"] = [parameter | {"schema": {"type": "string"}}]
        return {operation.method.lower(): fields}

    return {
        "openapi": "3.1.0",
        "info": {
            "title": "nmt",
            "version": nmt.__version__,
            "description": "Machine translation, through LibreTranslate's API.",
        },
        "servers": [{"url": "."}],  # wherever a proxy has put this file
        "paths": {operation.path: described(operation) for operation in operations},
        "components": {"schemas": components},
    }
