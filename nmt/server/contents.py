"""Take a request's text or file apart into what the model translates, and put it together again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Protocol
from zipfile import BadZipFile, ZipFile

import webencodings

from nmt.errors import NmtError
from nmt.files.drafter import Drafter
from nmt.files.reading import parse_document, plain_text_only
from nmt.files.updating.catalogues import CatalogueRevision
from nmt.files.updating.revision import Revision
from nmt.files.updating.tables import TableRevision
from nmt.files.warnings import faults_of_writing
from nmt.formats.core.document import Document, open_document
from nmt.formats.core.format import TEXT, Holds, Languages
from nmt.formats.core.source import Source
from nmt.formats.kinds import format_named, format_of
from nmt.formats.office.package import Package
from nmt.server.alternatives import remove_faulty_alternatives
from nmt.server.batching import Task
from nmt.server.bodies import Upload
from nmt.server.limits import Limits, Refusal
from nmt.spans.marked import Marked
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import stream_blocks
from nmt.text.faults import Fault
from nmt.translating.pipeline import OnLinesDone
from nmt.translating.results import Translation
from nmt.translator import Translator

_LINE_END = re.compile(r"(\r\n|\n|\r)")
_LONGEST_NAME = 200
_SAMPLE_PARTS = 10


@dataclass(frozen=True)
class TranslateLines:
    translator: Translator
    n_best: int

    def size(self, text: str) -> int:
        return len(text)

    def run(self, texts: list[str], progress: OnLinesDone) -> list[Translation]:
        results = self.translator.translate_in_detail(
            texts, n_best=self.n_best, progress=progress, matches=False
        )
        return [remove_faulty_alternatives(each, self.translator.config) for each in results]


@dataclass(frozen=True)
class TranslateMarked:
    drafter: Drafter
    # Equal to no other upload's if its own translations lead it, so that they share no batch.
    led_drafter: Drafter
    matches: bool

    def size(self, text: Marked) -> int:
        return len(text.text)

    def run(self, texts: list[Marked], progress: OnLinesDone) -> list[Translation]:
        results = self.led_drafter.translate_texts(texts, progress)
        if self.matches:
            self.drafter.pipeline.add_close_matches(results, texts)
        return results


@dataclass(frozen=True)
class Output:
    content: bytes
    faults: Sequence[Fault] = ()
    alternatives: list[str] = field(default_factory=list)


class Content(Protocol):
    """Plain text or a document, taken apart."""

    @property
    def texts(self) -> Sequence[Any]: ...

    def task(self, translator: Translator, n_best: int) -> Task[Any, Any]: ...

    def plain_texts(self) -> Iterator[str]:
        """Yield each of `texts` without its markup."""

    def assemble(self, outcomes: list[Any]) -> Output: ...


@dataclass(frozen=True)
class PlainText:
    texts: list[str]  # its lines
    line_ends: list[str]

    @classmethod
    def of(cls, text: str) -> "PlainText":
        parts = _LINE_END.split(text)
        return cls(parts[::2], [*parts[1::2], ""])

    def task(self, translator: Translator, n_best: int) -> TranslateLines:
        return TranslateLines(translator, n_best)

    def plain_texts(self) -> Iterator[str]:
        return iter(self.texts)

    def assemble(self, outcomes: list[Translation]) -> Output:
        """The nth alternative has the nth of each line, or the best of a line that has no more."""

        def version(rank: int) -> str:
            lines = ((each.alternatives[rank:] or each.alternatives)[0] for each in outcomes)
            ended = zip(lines, self.line_ends, strict=True)
            return "".join(line.translation + end for line, end in ended)

        if len(outcomes) == 1 and not self.line_ends[0]:  # the fast path: most are a single line
            (only,) = outcomes
            others = [each.translation for each in only.alternatives[1:]]
            return Output(only.translation.encode(), only.faults, others)
        ranks = max((len(each.alternatives) for each in outcomes), default=1)
        best, *others = dict.fromkeys(map(version, range(ranks)))
        places = (f"line {number}" for number in count(1))
        return Output(best.encode(), _placed_faults(places, outcomes), others)


@dataclass(frozen=True)
class DocumentText:
    document: Document | Package
    texts: list[Marked]
    led_drafter: Drafter | None = None  # a catalogue's
    revision: Revision | None = None  # writes a catalogue with its warnings as notes

    def task(self, translator: Translator, n_best: int) -> TranslateMarked:
        drafter = translator.make_drafter()
        return TranslateMarked(drafter, self.led_drafter or drafter, self.document.takes_matches)

    def plain_texts(self) -> Iterator[str]:
        return (text.text for text in self.texts)

    def assemble(self, outcomes: list[Translation]) -> Output:
        if self.revision:
            written = self.revision.write(outcomes)
        else:
            written = self.document.write(result.marked for result in outcomes)
        faults = _placed_faults(iter(written.places), outcomes) + faults_of_writing(written)
        return Output(written.content, [*faults, *self.document.faults])


def _placed_faults(places: Iterator[str], outcomes: Sequence[Translation]) -> list[Fault]:
    placed = zip(places, outcomes, strict=False)
    return [fault.at(place) for place, outcome in placed for fault in outcome.faults]


def read_text(text: str, format: str, translator: Translator | None) -> Content:
    if format == TEXT.name:
        return PlainText.of(text)
    blank = Source("", format, format_named(format), *_languages_of(translator))
    return _document_text(text.encode(), blank, "utf-8", translator)


def read_file(
    upload: Upload, format: str, encoding: str, translator: Translator | None, limits: Limits
) -> Content:
    """Read an upload as `nmt translate` reads a file, but in memory."""
    name, content, encoding = file_name(upload), upload.content, encoding or DEFAULT_ENCODING
    if not webencodings.lookup(encoding):  # Python has codecs too that give no valid text
        raise NmtError(f"Unknown encoding {encoding!r}. Use a name such as cp1252 or utf-16le.")
    languages = _languages_of(translator)
    chosen = format_named(format) if format else format_of(Path(name), languages[0], content)
    if chosen and chosen.parts:
        _require_modest_unpacking(name, content, limits)
    if chosen and chosen is not TEXT:
        return _document_text(content, Source("", name, chosen, *languages), encoding, translator)
    blocks = stream_blocks(BytesIO(content), name, encoding)
    every_line = chain.from_iterable(plain_text_only(blocks, name, chosen, languages[0]))
    lines = list(islice(every_line, limits.lines + 1))  # enough to be refused for
    return PlainText(lines, ["\n"] * len(lines))


def _require_modest_unpacking(name: str, content: bytes, limits: Limits) -> None:
    """A zip file can hold a thousand times its size. zipfile reads no more than a member states."""
    try:
        unpacked = sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
    except (BadZipFile, OSError, RuntimeError, ValueError):
        return  # its reader says what is wrong
    if unpacked > max(limits.unpacked_bytes, limits.unpacked_ratio * len(content)):
        raise Refusal(
            413,
            f"{name} unpacks to over {limits.unpacked_ratio} times its size, which is more than "
            "this server takes. Split it, or use `nmt translate`.",
        )


def _languages_of(translator: Translator | None) -> Languages:
    if not translator:
        return None, None
    return translator.config.source_language, translator.config.target_language


def _document_text(
    content: bytes, blank: Source, encoding: str, translator: Translator | None
) -> DocumentText:
    """Prose holds no translations of its own when it is first translated."""
    if not translator or blank.format.holds is Holds.PROSE:
        document = parse_document(content, blank, encoding)
        return DocumentText(document, document.texts)
    drafter = translator.make_drafter()
    revision = (
        CatalogueRevision(open_document(content, blank, encoding), drafter)
        if blank.format.is_catalogue
        else TableRevision(parse_document(content, blank, encoding), drafter, blank)
    )
    texts = revision.document.texts
    return DocumentText(revision.document, texts, revision.led_drafter if texts else None, revision)


def file_name(upload: Upload) -> str:
    """Return the upload's name without any folder, and with nothing that cannot be shown."""
    name = re.split(r"[/\\]", upload.name)[-1]
    return "".join(filter(str.isprintable, name))[-_LONGEST_NAME:].strip(". ") or "text"


def translated_name(name: str, source: str, target: str) -> str:
    """Return `report.de.docx` for `report.docx`, and `film.de.srt` for `film.en.srt`."""
    name = re.sub(r"(?i)\.pot\Z", ".po", name)
    source_code = rf"(?<![^._]){re.escape(source)}(?:[-_][A-Z]{{2}})?(?![^.])"
    renamed, was_named = re.subn(source_code, target, name, count=1)
    stem, dot, extension = name.rpartition(".")
    if was_named:
        return renamed
    return f"{stem}.{target}.{extension}" if dot else f"{name}.{target}"


def language_sample(contents: Sequence[Content], characters: int) -> str:
    """Return words from all through the text, since it may open in another language."""
    whole = " ".join(filter(None, chain.from_iterable(c.plain_texts() for c in contents)))
    if len(whole) <= characters:
        return whole
    starts = (len(whole) * part // _SAMPLE_PARTS for part in range(_SAMPLE_PARTS))
    return " ".join(whole[start : start + characters // _SAMPLE_PARTS - 1] for start in starts)
