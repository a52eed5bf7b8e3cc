"""The terms of one concept in a TBX termbase, of version 2 or 3."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from nmt.formats.corpora.columns import FORBIDDEN_STATUS, matching
from nmt.formats.corpora.pairs import CorpusOptions, Pair, Purpose
from nmt.formats.corpora.records import Record
from nmt.formats.corpora.xml_stream import XML_LANG

CONCEPTS = "termEntry", "conceptEntry"  # of TBX 2 and 3


class _Term(NamedTuple):
    text: str
    is_preferred: bool
    is_forbidden: bool


def concept_records(concept: Any, options: CorpusOptions) -> Iterator[Record]:
    """Yield a record for each of the source language's terms, with the others' preferred ones.

    A forbidden term may be found in a source, but is never a translation. A dictionary is learned
    in both directions, so it has no forbidden term at all, and every synonym on both sides.
    """
    if _is_all_forbidden(concept):
        return
    terms = _terms(concept)
    allowed = {
        language: texts
        for language, own in terms.items()
        if (texts := [term.text for term in own if not term.is_forbidden])
    }
    preferred = {language: texts[0] for language, texts in allowed.items()}
    source, target = options.wanted_languages()
    if options.purpose is Purpose.DICTIONARY:
        sides = [code for side in _sides(list(allowed), source, target) for code in side[:1]]
        for chosen in product(*(allowed[code] for code in sides)):
            yield preferred | dict(zip(sides, chosen, strict=True))
    elif sources := matching(source or "", list(terms)):
        yield from (preferred | {sources[0]: term.text} for term in terms[sources[0]])
    else:
        yield preferred


def forbidden_pairs(concept: Any, source: str | None, target: str | None) -> Iterator[Pair]:
    """Yield each of a concept's source terms with each target term that must not be used."""
    terms = _terms(concept)
    sources, targets = (
        [term for code in side for term in terms[code]]
        for side in _sides(list(terms), source, target)
    )
    for term in targets:
        if term.is_forbidden or _is_all_forbidden(concept):
            yield from ((each.text, term.text) for each in sources)


def _sides(codes: list[str], source: str | None, target: str | None) -> tuple[list[str], list[str]]:
    """Return the codes of each side. By default, they are the first language and the second."""
    return (
        matching(source, codes) if source else codes[:1],
        matching(target, codes) if target else codes[1:2],
    )


def _is_all_forbidden(concept: Any) -> bool:
    return "forbidden" in concept.get("weblate-flags", "")


def _terms(concept: Any) -> dict[str, list[_Term]]:
    """Return the terms of each language, the preferred ones first."""
    terms: dict[str, list[_Term]] = {}
    for section in concept.iter("{*}langSet", "{*}langSec"):
        own = sorted(map(_term, section.iter("{*}term")), key=lambda term: not term.is_preferred)
        if own := [term for term in own if term.text]:
            terms.setdefault(section.get(XML_LANG, "").lower(), []).extend(own)
    return terms


def _term(element: Any) -> _Term:
    statuses = list(_statuses(element))
    return _Term(
        "".join(element.itertext()).strip(),
        any(status.lower().startswith("preferred") for status in statuses),
        any(map(FORBIDDEN_STATUS.fullmatch, statuses)),
    )


def _statuses(term: Any) -> Iterator[str]:
    """Yield the text of each note on a term; or its type, if it only says "true"."""
    for note in term.getparent().iter("{*}*"):  # TBX 3 may name an element for its type
        text = "" if note is term else (note.text or "").strip()
        yield note.get("type", "") if text.lower() in ("true", "yes") else text
