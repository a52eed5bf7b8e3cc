"""TMX memories and TBX termbases, read as a stream, with no entity expansion and no network."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from html.entities import html5
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree

from nmt.errors import NmtError
from nmt.formats.corpora.columns import FORBIDDEN_STATUS, matching
from nmt.formats.corpora.pairs import CorpusOptions, Pair, Pairs, Purpose
from nmt.formats.corpora.records import Record, read_records
from nmt.spans.marked import HOLE
from nmt.spans.protection import protect
from nmt.system.encodings import XML_DECLARATION, decode
from nmt.system.lines import byte_chunks, open_bytes

log = logging.getLogger(__name__)

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INLINE_CODES = "bpt", "ept", "it", "ph", "ut"  # these hold the original's markup, not its text
_CONCEPTS = "termEntry", "conceptEntry"  # of TBX 2 and 3
# XML forbids these, but translation tools write them. lxml's `recover` would get past them,
# and then drop every later `&amp;` in silence.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0{0,6}(?:[0-8bcef]|1[0-9a-f]|fff[ef]|d[89a-f][0-9a-f]{2})|0{0,6}(?:[0-8]|1[124-9]|2[0-9]|3[01]));",
    re.IGNORECASE,
)
_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(\w{2,12};)")


def read_tmx(path: Path, options: CorpusOptions) -> Pairs:
    return read_records(_records(path, options), options, str(path))


def _records(path: Path, options: CorpusOptions) -> Iterator[tuple[int, Record]]:
    source = ""
    alternatives: list[tuple[int, Record]] = []
    defaults: set[int] = set()  # the hashes of the texts of all other units
    for name, element in _elements(path, options.encoding):
        line, language = element.sourceline, element.get("srclang", source)
        if name == "header":
            source = language
        elif name in _CONCEPTS:
            if options.forbidden is not None:
                options.forbidden += _forbidden_pairs(element, *options.wanted_languages())
            yield from (
                (line, record) for record in _concept(element, options.wanted_languages()[0])
            )
        elif options.purpose is not Purpose.MEMORY:
            yield line, _unit(element, language, _text)
        else:
            plain, coded = (_unit(element, language, text) for text in (_text, _text_with_codes))
            records = [(line, plain)] if plain == coded else [(line, plain), (line, coded)]
            if _is_alternative(element):
                alternatives += records
            else:
                defaults.update(hash(next(iter(record.values()), "")) for _, record in records)
                yield from records
    for line, record in alternatives:
        if hash(next(iter(record.values()), "")) not in defaults:
            yield line, record


def _is_alternative(unit: Any) -> bool:
    """Return whether this is a translation for one place in one file, as OmegaT marks them."""
    kinds = {prop.get("type") for prop in unit.iterchildren("{*}prop")}
    return "file" in kinds and not kinds.isdisjoint(("prev", "next", "id"))


def _concept(entry: Any, source_language: str | None) -> Iterator[Record]:
    """Yield a record for each of the source language's terms, with the others' preferred ones.

    A forbidden term may be found in a source, but is never a translation.
    """
    if "forbidden" in entry.get("weblate-flags", ""):
        return
    terms: dict[str, list[str]] = {}
    preferred: Record = {}
    for section in entry.iter("{*}langSet", "{*}langSec"):
        language = section.get(_LANG, "").lower()
        for term in sorted(section.iter("{*}term"), key=lambda term: not _is_preferred(term)):
            if text := "".join(term.itertext()).strip():
                terms.setdefault(language, []).append(text)
                if not any(map(FORBIDDEN_STATUS.fullmatch, _statuses(term))):
                    preferred.setdefault(language, text)
    sources = matching(source_language or "", list(terms))[:1]
    if not sources:
        yield preferred
    for language in sources:
        yield from (preferred | {language: term} for term in terms[language])


def _forbidden_pairs(entry: Any, source: str | None, target: str | None) -> Iterator[Pair]:
    """Yield each of a concept's source terms with each target term that must not be used."""
    terms: dict[str, list[Any]] = {}
    for section in entry.iter("{*}langSet", "{*}langSec"):
        terms.setdefault(section.get(_LANG, "").lower(), []).extend(section.iter("{*}term"))
    sources, targets = (
        [term for code in codes for term in terms[code]]
        for codes in (
            matching(source, list(terms)) if source else list(terms)[:1],
            matching(target, list(terms)) if target else list(terms)[1:2],
        )
    )
    is_all = "forbidden" in entry.get("weblate-flags", "")
    for term in targets:
        if is_all or any(map(FORBIDDEN_STATUS.fullmatch, _statuses(term))):
            for each in sources:
                yield "".join(each.itertext()).strip(), "".join(term.itertext()).strip()


def _is_preferred(term: Any) -> bool:
    return any(status.lower().startswith("preferred") for status in _statuses(term))


def _statuses(term: Any) -> Iterator[str]:
    """Yield the text of each note on a term; or its type, if it only says "true"."""
    for note in term.getparent().iter("{*}*"):  # TBX 3 may name an element for its type
        text = "" if note is term else (note.text or "").strip()
        yield note.get("type", "") if text.lower() in ("true", "yes") else text


def _elements(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """Yield the header, and each unit or concept, with its name. Each is then forgotten."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in ("header", "tu", *_CONCEPTS)],
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    element: Any
    try:
        for text in _without_forbidden(_texts(path, encoding), path):
            parser.feed(_HTML_ENTITY.sub(_as_references, text).encode())
            for fault in parser.feed_error_log.filter_from_fatals():
                # lxml lets an unknown entity pass here, and fails later with another message.
                raise _malformed(path, fault.line, fault.message)
            for _, element in parser.read_events():
                yield etree.QName(element).localname, element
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


def _unit(unit: Any, source: str, text_of: Callable[[Any], str]) -> Record:
    texts: Record = {}
    for variant in unit.iterchildren("{*}tuv"):
        language, segment = variant.get(_LANG) or variant.get("lang"), variant.find("{*}seg")
        if language and segment is not None:
            texts.setdefault(language.strip().lower(), text_of(segment))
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


def _text_with_codes(element: Any) -> str:
    """Return the text with each code as it was, such as %d or <b>, or else as a numbered tag."""
    parts = [element.text or ""]
    numbers: dict[str, str] = {}  # by `i`, which pairs two codes; `x` matches them across languages
    for child in element:
        name = "" if child.tag is etree.Entity else etree.QName(child).localname
        if name in _INLINE_CODES:
            number = numbers.setdefault(child.get("i"), child.get("x") or child.get("i") or "0")
            tag = {"bpt": f"<{number}>", "ept": f"</{number}>"}.get(name, f"<{child.get('x', 0)}/>")
            code = "".join(child.itertext())
            parts.append(code if protect(code).text == HOLE else tag)
        else:
            parts.append(_text_with_codes(child) if name else child.text)
        parts.append(child.tail or "")
    return "".join(parts)


def _texts(path: Path, encoding: str) -> Iterator[str]:
    with open_bytes(path) as stream:
        texts = decode(byte_chunks(stream), str(path), encoding, XML_DECLARATION)
        yield next(texts, "").lstrip()  # XML allows nothing before its declaration
        yield from texts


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
