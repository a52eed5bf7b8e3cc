"""TMX translation memories, read as a stream, with no entity expansion and no network."""

import logging
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree

from nmt.errors import NmtError
from nmt.formats.corpora.columns import matching
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.records import Record, read_records
from nmt.system.lines import DEFAULT_ENCODING, byte_chunks, decode, open_bytes, undecodable

log = logging.getLogger(__name__)

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INLINE_CODES = {
    "bpt",
    "ept",
    "it",
    "ph",
    "ut",
}  # these hold the original's formatting, not its text
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf-16)([\w-]+)""", re.IGNORECASE)
# XML forbids these, but translation tools write them. lxml's `recover` would get past them,
# and then drop every later `&amp;` in silence.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0{0,6}(?:[0-8bcef]|1[0-9a-f]|fff[ef]|d[89a-f][0-9a-f]{2})|0{0,6}(?:[0-8]|1[124-9]|2[0-9]|3[01]));",
    re.IGNORECASE,
)
_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(\w{2,12};)")


def read_tmx(path: Path, options: CorpusOptions) -> Pairs:
    return read_records(_units(path, options.encoding), options, str(path))


def _units(path: Path, encoding: str) -> Iterator[tuple[int, Record]]:
    parser = etree.XMLPullParser(
        tag=("{*}header", "{*}tu"),
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    source = ""
    element: Any
    try:
        for text in _without_forbidden(_texts(path, encoding), path):
            parser.feed(_HTML_ENTITY.sub(_as_references, text).encode())
            for fault in parser.feed_error_log.filter_from_fatals():
                # lxml lets an unknown entity pass here, and fails later with another message.
                raise _malformed(path, fault.line, fault.message)
            for _, element in parser.read_events():
                if etree.QName(element).localname == "header":
                    source = element.get("srclang", "")
                    continue
                yield element.sourceline, _unit(element, element.get("srclang", source))
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        raise _malformed(path, error.lineno or 1, error.msg) from error


def _malformed(path: Path, line: int, fault: str) -> NmtError:
    return NmtError(
        f"{path}, line {line}: not well-formed XML ({fault}). Mend it there, or export the "
        "memory again."
    )


def _as_references(entity: re.Match[str]) -> str:
    """Return `&#160;` for `&nbsp;`: tools write HTML entities, which XML does not know."""
    return "".join(f"&#{ord(character)};" for character in html5.get(entity[1], "")) or entity[0]


def _unit(unit: Any, source: str) -> Record:
    texts: Record = {}
    for variant in unit.iterchildren("{*}tuv"):
        language, segment = variant.get(_LANG) or variant.get("lang"), variant.find("{*}seg")
        if language and segment is not None:
            texts.setdefault(language.strip().lower(), _text(segment))
    # The source language first, since that is the default direction.
    return {language: texts[language] for language in [*matching(source, list(texts)), *texts]}


def _text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            parts.append(child.text)
        elif etree.QName(child).localname not in _INLINE_CODES:
            parts.append(_text(child))
        elif etree.QName(child).localname == "ph" and parts[-1][-1:].isalnum():
            # A placeholder between two words, such as a line break, separates them.
            parts.append(" " if (child.tail or "")[:1].isalnum() else "")
        parts.append(child.tail or "")
    return "".join(parts)


def _texts(path: Path, encoding: str) -> Iterator[str]:
    with open_bytes(path) as stream:
        chunks = byte_chunks(stream)
        head = next(chunks, b"")
        if encoding == DEFAULT_ENCODING and (declared := _DECLARED.match(head)):
            encoding = declared[1].decode()
        line = 1
        try:
            for index, text in enumerate(decode(chain([head], chunks), encoding)):
                line += text.count("\n")
                yield text if index else text.lstrip()  # XML allows nothing before its declaration
        except UnicodeDecodeError as error:
            raise undecodable(
                str(path), line + error.object[: error.start].count(b"\n"), encoding, error
            ) from error


def _without_forbidden(texts: Iterable[str], path: Path) -> Iterator[str]:
    """Yield the texts with a space for each character that XML forbids, and warn of any."""
    rest, line, count, first = "", 1, 0, 0
    for text in chain(texts, [None]):
        whole = rest + (text or "")
        # A character reference may be cut in two by the end of a chunk.
        cut = whole.rfind("&", -16) if text is not None else -1
        whole, rest = (whole, "") if cut < 0 else (whole[:cut], whole[cut:])
        if not first and (found := _FORBIDDEN.search(whole)):
            first = line + whole.count("\n", 0, found.start())
        whole, replaced = _FORBIDDEN.subn(" ", whole)
        yield whole
        line, count = line + whole.count("\n"), count + replaced
    if count:
        log.warning(
            f"{path}: read {count:,} character(s) that XML forbids as spaces, the first on line "
            f"{first}."
        )
