"""The requests and answers of LibreTranslate's API. The OpenAPI description is made from these."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

MAX_ALTERNATIVES = 10

Source = Annotated[str, Meta(max_length=35, description="A language's code, or auto.")]
Target = Annotated[str, Meta(max_length=35, description="A language's code.")]
Texts = Annotated[str | list[str], Meta(description="One text, or a list of texts.")]
Key = Annotated[str, Meta(description="Needed if the server was started with one.")]


class TranslateRequest(Struct):
    q: Texts
    source: Source
    target: Target
    format: Literal["text", "html"] = "text"
    alternatives: Annotated[
        int,
        Meta(le=MAX_ALTERNATIVES, description="How many others to give, at most. Not for html."),
    ] = 0
    api_key: Key = ""


class DetectRequest(Struct):
    q: Texts
    api_key: Key = ""


class FileRequest(Struct):
    file: Annotated[object, Meta(extra_json_schema={"type": "string", "format": "binary"})]
    source: Source
    target: Target
    format: Annotated[str, Meta(description="Read it in this format, whatever its name.")] = ""
    encoding: Annotated[str, Meta(description="If it is not UTF-8, and does not say so.")] = ""
    api_key: Key = ""


class SuggestRequest(Struct):
    q: Annotated[str, Meta(description="The text that was translated.")]
    s: Annotated[str, Meta(description="Its right translation.")]
    source: Source
    target: Target
    api_key: Key = ""


class TakeBackRequest(Struct):
    q: Texts
    source: Source
    target: Target
    api_key: Key = ""


class CorrectionsRequest(Struct):
    q: str
    source: Source
    target: Target
    api_key: Key = ""


class Correction(Struct):
    q: str
    s: str


class Success(Struct):
    success: bool = True


class Detection(Struct):
    confidence: Annotated[float, Meta(ge=0, le=100)]
    language: str


class Translated(Struct, rename="camel"):
    """If `q` was a list, each field is a list, with an entry for each text."""

    translated_text: str | list[str]
    warnings: Annotated[list[str | list[str]], Meta(description="What to check by eye.")]
    detected_language: Detection | list[Detection] | UnsetType = UNSET
    alternatives: list[str | list[str]] | UnsetType = UNSET


class TranslatedFile(Struct, rename="camel"):
    translated_file_url: str
    warnings: Annotated[list[str], Meta(description="What to check by eye.")]
    detected_language: Detection | UnsetType = UNSET


class NamedLanguage(Struct):
    code: str
    name: str


class Language(NamedLanguage):
    targets: list[str]


class DefaultDirection(Struct):
    source: NamedLanguage
    target: NamedLanguage


class Settings(Struct, rename="camel"):
    """What a page needs to know before it asks for anything."""

    language: DefaultDirection
    right_to_left: list[str]
    supported_files_format: list[str]
    api_keys: bool
    key_required: bool
    char_limit: int
    file_size_limit: int
    frontend_timeout: Annotated[int, Meta(description="Milliseconds to wait after a key.")] = 250
    files_translation: bool = True
    suggestions: Annotated[bool, Meta(description="Whether it takes corrections.")] = False


class Health(Struct):
    status: str = "ok"


class Error(Struct):
    error: str
