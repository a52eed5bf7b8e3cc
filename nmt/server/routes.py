"""LibreTranslate's routes, each from its request to its answer."""

import re
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import UNSET
from starlette.requests import Request
from starlette.responses import Response

from nmt.formats.core.format import TEXT
from nmt.formats.kinds import declared_formats
from nmt.server.bodies import Upload
from nmt.server.contents import (
    Content,
    file_name,
    read_file,
    read_text,
    translated_name,
)
from nmt.server.corrections import Corrections
from nmt.server.downloads import Downloads
from nmt.server.limits import Limits, Refusal
from nmt.server.messages import (
    Correction,
    CorrectionsRequest,
    DefaultDirection,
    Detection,
    DetectRequest,
    FileRequest,
    Health,
    Language,
    NamedLanguage,
    Settings,
    Success,
    SuggestRequest,
    TakeBackRequest,
    Translated,
    TranslatedFile,
    TranslateRequest,
)
from nmt.server.models import UNNAMED, Direction, Models, name_of
from nmt.server.openapi import Operation
from nmt.server.service import Service, Submission
from nmt.text.languages import is_right_to_left
from nmt.translator import Translator

_LIKELY = 10  # per cent; /detect leaves out less likely languages
_MOST_LANGUAGES_BYTES = 1 << 20  # Mastodon reads no longer answer


class Routes:
    def __init__(
        self, models: Models, limits: Limits, needs_key: bool, corrections: Corrections | None
    ) -> None:
        self._models, self._limits, self._needs_key = models, limits, needs_key
        self._service, self.downloads = Service(models, limits, corrections), Downloads(limits)
        self._corrections = corrections
        correcting = partial(Operation, for_corrections=True)
        self.operations = [
            Operation("/translate", self.translate, Translated, TranslateRequest),
            Operation("/translate_file", self.translate_file, TranslatedFile, FileRequest),
            Operation("/download_file/{name}", self.download_file, bytes, while_stopping=True),
            Operation("/detect", self.detect, list[Detection], DetectRequest),
            correcting("/suggest", self.suggest, Success, SuggestRequest),
            correcting("/take_back", self.take_back, Success, TakeBackRequest),
            correcting("/corrections", self.corrections, list[Correction], CorrectionsRequest),
            Operation("/languages", self.languages, list[Language]),
            Operation("/frontend/settings", self.settings, Settings),
            Operation("/health", self.health, Health),
        ]

    async def translate(self, _: Request, asked: TranslateRequest) -> Translated:
        """Translate a text, or a list of texts."""
        texts = [asked.q] if isinstance(asked.q, str) else asked.q

        def shaped_as_asked(values: list[Any]) -> Any:
            return values[0] if isinstance(asked.q, str) else values

        if self._is_weblates_trial(texts, asked.source, asked.target):
            warning = "English to German is not served, so this is not translated."
            return Translated(shaped_as_asked([""]), shaped_as_asked([[warning]]))

        def read(translator: Translator | None) -> list[Content]:
            return [read_text(text, asked.format, translator) for text in texts]

        originals = [text.encode() for text in texts]
        submission = Submission(originals, read, is_plain_text=asked.format == TEXT.name)
        n_best = 1 + max(0, asked.alternatives)
        answer = await self._service.translate(submission, asked.source, asked.target, n_best)
        outputs = answer.outputs
        return Translated(
            shaped_as_asked([each.content.decode() for each in outputs]),
            shaped_as_asked([answer.warnings(each) for each in outputs]),
            shaped_as_asked([answer.detected] * len(texts)) if answer.detected else UNSET,
            shaped_as_asked([each.alternatives for each in outputs]) if n_best > 1 else UNSET,
        )

    def _is_weblates_trial(self, texts: list[str], source: str, target: str) -> bool:
        """Weblate saves its settings only if this request succeeds, and does not use the answer."""
        is_trial = (texts, source, target) == (["test"], "en", "de")
        return is_trial and not self._models.direction_named(source, target)

    async def translate_file(self, request: Request, asked: FileRequest) -> TranslatedFile:
        """Translate a file, and say where to fetch the result."""
        if not isinstance(upload := asked.file, Upload):
            raise Refusal(400, "Invalid request: the file parameter is not a file")
        self.downloads.make_room()

        def read(translator: Translator | None) -> list[Content]:
            return [read_file(upload, asked.format, asked.encoding, translator, self._limits)]

        submission = Submission([upload.content], read, is_file=True)
        answer = await self._service.translate(submission, asked.source, asked.target)
        (output,) = answer.outputs
        name = translated_name(file_name(upload), answer.source, answer.target)
        token = self.downloads.add(name, output.content)
        extension = re.search(r"\.[a-zA-Z0-9]+\Z", name)  # for clients that go by the address
        url = f"{_public_root(request)}/download_file/{token}{extension[0] if extension else ''}"
        return TranslatedFile(url, answer.warnings(output), answer.detected or UNSET)

    async def download_file(self, request: Request) -> Response:
        """Fetch a translated file."""
        download = self.downloads.fetch(request.path_params["name"].partition(".")[0])
        plain, exact = re.sub(r"(?a)[^\w.-]", "_", download.name), quote(download.name, safe="")
        disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{exact}"
        headers = {"content-disposition": disposition}
        return Response(download.content, headers=headers, media_type="application/octet-stream")

    async def detect(self, _: Request, asked: DetectRequest) -> list[Detection]:
        """Say which of the served languages a text is likely to be in."""
        text = asked.q if isinstance(asked.q, str) else " ".join(asked.q)
        best, *others = await self._service.detect(text)
        return [best, *(each for each in others if each.confidence >= _LIKELY)]

    async def suggest(self, _: Request, asked: SuggestRequest) -> Success:
        """Save a correction, which is used from the next request on."""
        assert self._corrections
        direction = await self._direction_to_correct([asked.q], asked.source, asked.target)
        await self._corrections.save(direction, asked.q, asked.s)
        return Success()

    async def take_back(self, _: Request, asked: TakeBackRequest) -> Success:
        """Remove the correction of a text, or else those of its lines."""
        assert self._corrections
        texts = [asked.q] if isinstance(asked.q, str) else asked.q
        direction = await self._direction_to_correct(texts, asked.source, asked.target)
        await self._corrections.take_back(direction, texts)
        return Success()

    async def corrections(self, _: Request, asked: CorrectionsRequest) -> list[Correction]:
        """List the corrections that share a sentence with a text, the latest last."""
        assert self._corrections
        direction = await self._service.direction_of([asked.q], asked.source, asked.target)
        found = await self._corrections.find(direction, asked.q) if direction else []
        return [Correction(*pair) for pair in found]

    async def _direction_to_correct(self, texts: list[str], source: str, target: str) -> Direction:
        if direction := await self._service.direction_of(texts, source, target):
            return direction
        raise Refusal(
            400, "The text is in the target language, so it has no translation to correct."
        )

    async def languages(self, _: Request) -> list[Language]:
        """List the languages, each with those that it is translated into."""
        return self._languages

    @cached_property
    def _languages(self) -> list[Language]:
        """If every pair is too much, list those in which one language has a code of two letters."""
        listed = [Language(code, name_of(code), to) for code, to in self._models.targets.items()]
        if len(msgspec.json.encode(listed)) > _MOST_LANGUAGES_BYTES:
            common = {each.code for each in listed if len(each.code.partition("-")[0]) == 2}
            for each in listed:
                if each.code not in common and each.code != UNNAMED:
                    each.targets = [code for code in each.targets if code in common]
        return listed

    async def settings(self, _: Request) -> Settings:
        """Give the limits and the defaults that a page needs."""
        first = (NamedLanguage(code, name_of(code)) for code in self._models.directions[0])
        extensions = ["txt", *(each for format in declared_formats() for each in format.extensions)]
        return Settings(
            language=DefaultDirection(*first),
            right_to_left=[
                c for c in self._models.targets if is_right_to_left(self._models.own_code(c))
            ],
            supported_files_format=[f".{extension}" for extension in extensions],
            api_keys=self._needs_key,
            key_required=self._needs_key,
            char_limit=self._limits.text_bytes,
            file_size_limit=self._limits.file_bytes,
            suggestions=bool(self._corrections),
        )

    async def health(self, _: Request) -> Health:
        """Say that the server takes requests. While it stops, the status is 503."""
        return Health()


def _public_root(request: Request) -> str:
    """Return the server's address as the client knows it, which behind a proxy is the proxy's.

    The headers need no trust, since the address goes back only to the client that sent them.
    """

    def forwarded(name: str, default: str) -> str:
        return request.headers.get(f"x-forwarded-{name}", default).partition(",")[0].strip()

    scheme, host = forwarded("proto", request.url.scheme), forwarded("host", request.url.netloc)
    return f"{scheme}://{host}{forwarded('prefix', '').rstrip('/')}"
