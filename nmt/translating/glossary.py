"""Read a glossary, and find its terms in a source."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import regex

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Purpose
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.spans.respelling import Spellings, read_text
from nmt.text.inflection import noun_key, noun_keys
from nmt.text.languages import base_language
from nmt.text.normalisation import is_in_capitals, normalise_source, tidy
from nmt.text.spelling import Spelling
from nmt.translating.terms.matching import Wanted, find_terms, is_whole, places_of_words, words_of

log = logging.getLogger(__name__)

# What stands before the first word of a sentence.
_SENTENCE_START = regex.compile(rf"(?r)(?:^|[\p{{STerm}}…:{HOLE}])[^\w,;]{{0,9}}")


@dataclass
class _Node:
    """A node in the trie of source terms."""

    following: dict[str, "_Node"] = field(default_factory=dict)  # by a token's `noun_key`
    targets: dict[tuple[str, ...], str] = field(default_factory=dict)  # by the tokens as written


class Glossary:
    def __init__(self, entries: Iterable[tuple[str, str]], language: str | None = None) -> None:
        """`language` is the source's. `digest` depends on the entries alone."""
        self._root, self._language = _Node(), language and base_language(language)
        self._entries = entries = list(entries)
        # Sorted, so that the order of the rows matters only where a term is given twice.
        terms = sorted({words_of(source): target for source, target in entries}.items())
        self.digest = hashlib.sha256(json.dumps(terms).encode()).hexdigest()
        for tokens, target in terms:
            node = self._root
            for token in tokens:
                node = node.following.setdefault(noun_key(token.lower(), self._language), _Node())
            node.targets[tokens] = target

    def in_spellings(self, spellings: Spellings) -> "Glossary":
        """Return a glossary for text that these have read."""
        if not any(spellings):
            return self
        read = (map(_read_term, entry, spellings) for entry in self._entries)
        return Glossary(((source, target) for source, target in read), self._language)

    def mark_terms(self, text: Marked) -> Marked:
        """Return `text` with a span for each glossary term. Where two overlap, the longer wins."""
        shown, places = text.visible()
        taken, chosen = bytearray(len(shown)), []
        matches = sorted(self._matches(shown), key=lambda m: (m[0] - m[1], m[2].is_inflected))
        for start, end, term in matches:
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                chosen.append((places[start], places[end - 1] + 1, term))
        chosen.sort(key=lambda match: match[0])
        parts = text.cut([place for start, end, _ in chosen for place in (start, end)])
        pieces: list[TextOrSpan] = list(parts[0].pieces())
        for (_, _, term), words, rest in zip(chosen, parts[1::2], parts[2::2], strict=True):
            # A tag inside the term moves to its edge, so that it encloses all of it.
            opening = list(takewhile(lambda tag: tag.role is not Role.CLOSE, words.spans))
            pieces += [*opening, term, *words.spans[len(opening) :], *rest.pieces()]
        return Marked.of(pieces)

    def _matches(self, text: str) -> Iterator[tuple[int, int, Span]]:
        """Yield the start, the end and the span of each source term in `text`."""
        places, tokens = places_of_words(text), words_of(text)
        keys = [sorted(noun_keys(token.lower(), self._language)) for token in tokens]
        in_capitals = is_in_capitals(text)
        for first, (start, _) in enumerate(places):
            nodes = [self._root]
            for last in range(first, len(tokens)):
                nodes = [
                    n.following[key] for n in nodes for key in keys[last] if key in n.following
                ]
                if not nodes or tokens[last] == HOLE:
                    break
                end = places[last][1]
                # "can" is not in "can't".
                if tokens[last + 1 : last + 3] == ("'", "t") or not is_whole(text, start, end):
                    continue
                any_case = in_capitals or bool(_SENTENCE_START.match(text, 0, start))
                for node in nodes:
                    if term := _term(node, text[start:end], any_case):
                        yield start, end, term


def _read_term(term: str, spelling: Spelling) -> str:
    """A term stands in the middle of a sentence, where a final ? or : can only be a letter."""
    return read_text(f"{term},", spelling).removesuffix(",")


def _term(node: _Node, words: str, any_case: bool) -> Span | None:
    """Return the span for `words`, if they are one of the node's terms in a case that will do."""
    tokens = words_of(words)
    if target := node.targets.get(tokens):
        return Span(target, Role.TERM, words)
    for listed, target in node.targets.items():
        # A capital in the glossary marks a name, so "IT" is not in "It is", nor "Word" in "a word".
        pairs = zip("".join(listed), "".join(tokens), strict=False)
        keeps_capitals = all(found.isupper() for own, found in pairs if own.isupper())
        if keeps_capitals or (any_case and not "".join(listed).isupper()):
            is_inflected = "".join(listed).lower() != "".join(tokens).lower()
            if words_of(target) == listed and is_inflected:  # a term to be kept as it is
                return Span(words, Role.TERM, words)
            target = target.upper() if words.isupper() and not listed[0].isupper() else target
            return Span(target, Role.TERM, words, is_inflected=is_inflected)
    return None


def has_terms(translation: str, terms: Sequence[Span], language: str | None) -> bool:
    """Return whether the translation has each of the terms, in any form, or in a compound."""
    wanted = [Wanted(term.text, may_end_compound=True, may_begin_compound=True) for term in terms]
    return all(find_terms(translation, wanted, language))


def read_glossary(paths: list[Path], options: CorpusOptions) -> Glossary:
    """If `options` collects forbidden terms, a file may have only those."""
    from nmt.corpus.reading import read_corpus  # slow to import, and seldom needed

    terms: dict[str, str] = {}
    for path in paths:
        is_empty, forbidden = True, len(options.forbidden or ())
        try:
            pairs = read_corpus(path, replace(options, purpose=Purpose.GLOSSARY))
        except OtherLanguages:
            if len(options.forbidden or ()) == forbidden:
                raise
            continue
        for pair in pairs:
            source, target = (tidy(side.replace(HOLE, "")) for side in pair)
            source = tidy(normalise_source(source))
            if not (source or target):  # a row with only a note
                continue
            if not (source and target):
                raise NmtError(
                    f"{path}: the entry {source or target!r} has only one side. Give it both; to "
                    "keep a term as it is, write it twice."
                )
            if terms.get(source, target) != target:
                log.warning(f"{path}: {source!r} is given twice. Using {target!r}, the later.")
            terms[source], is_empty = target, False
        if is_empty:
            raise NmtError(
                f"{path} has no term. Give a row for each: the term, and its translation."
            )
    return Glossary(terms.items(), options.source_language)
