"""Read TMX memories, and TBX termbases, which may have the same extension."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from nmt.formats.corpora.columns import matching
from nmt.formats.corpora.pairs import CorpusOptions, Pairs, Purpose
from nmt.formats.corpora.records import Record, read_records
from nmt.formats.corpora.tbx import CONCEPTS, concept_records, forbidden_pairs
from nmt.formats.corpora.xml_stream import XML_LANG, read_elements
from nmt.spans.marked import HOLE
from nmt.spans.protection import protect

_INLINE_CODES = "bpt", "ept", "it", "ph", "ut"  # these hold the original's markup, not its text


def read_tmx(path: Path, options: CorpusOptions) -> Pairs:
    return read_records(_records(path, options), options, str(path))


def _records(path: Path, options: CorpusOptions) -> Iterator[tuple[int, Record]]:
    source = ""
    alternatives: list[tuple[int, Record]] = []
    defaults: set[int] = set()  # the hashes of the texts of all other units
    for name, element in read_elements(path, options.encoding, "header", "tu", *CONCEPTS):
        line, language = element.sourceline, element.get("srclang", source)
        if name == "header":
            source = language
        elif name in CONCEPTS:
            if options.forbidden is not None:
                options.forbidden += forbidden_pairs(element, *options.wanted_languages())
            yield from ((line, record) for record in concept_records(element, options))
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


def _unit(unit: Any, source: str, text_of: Callable[[Any], str]) -> Record:
    texts: Record = {}
    for variant in unit.iterchildren("{*}tuv"):
        language, segment = variant.get(XML_LANG) or variant.get("lang"), variant.find("{*}seg")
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
