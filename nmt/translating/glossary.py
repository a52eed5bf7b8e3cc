"""Find a glossary's terms in a source, and check for them in its translation."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import regex

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, Purpose
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.text.normalisation import as_source, is_in_capitals, tidy
from nmt.text.scripts import UNSPACED, WORD

log = logging.getLogger(__name__)

# Korean and Arabic write particles onto a word, so they are matched letter by letter, and the
# ends of a match are checked.
_JOINED = r"\p{Hangul}\p{Arabic}"
_TOKEN = regex.compile(rf"[{_JOINED}]\p{{M}}*+|[^\W{_JOINED}{UNSPACED}]++|{WORD}|\S")
_STARTS_WORD = regex.compile(
    rf"(?<![{_JOINED}]\p{{M}}*)|(?<=(?<!\w)[وف]?(?:[بكل]?(?:ال)?|لل))|(?![{_JOINED}])"
)
_KOREAN_PARTICLES = (
    "이|가|은|는|을|를|의|에|에서|에게|께|한테|로|으로|와|과|도|만|부터|까지|보다|처럼|마다|들|이나|나"
    "|이랑|랑|이다|입니다|이에요|예요"
)
_ENDS_WORD = regex.compile(
    rf"(?:{_KOREAN_PARTICLES}){{0,3}}(?!(?=\w)[{_JOINED}])|(?<![{_JOINED}]\p{{M}}*)"
)
# What stands before the first word of a sentence.
_SENTENCE_START = regex.compile(rf"(?r)(?:^|[\p{{STerm}}…:{HOLE}])[^\w,;]{{0,9}}")


@dataclass
class _Node:
    """A node in the trie of source terms."""

    following: dict[str, "_Node"] = field(default_factory=dict)  # by a token in lower case
    targets: dict[tuple[str, ...], str] = field(default_factory=dict)  # by the tokens as written


class Glossary:
    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._root = _Node()
        for source, target in entries:
            node, tokens = self._root, _tokens(source)
            for token in tokens:
                node = node.following.setdefault(token.lower(), _Node())
            node.targets[tokens] = target

    def marked(self, text: Marked) -> Marked:
        """Return `text` with a span for each glossary term. Where two overlap, the longer wins."""
        taken, chosen = bytearray(len(text.text)), []
        for start, end, target in sorted(self._matches(text.text), key=lambda m: m[0] - m[1]):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                chosen.append((start, end, target))
        chosen.sort()
        parts = text.cut([place for start, end, _ in chosen for place in (start, end)])
        pieces: list[TextOrSpan] = list(parts[0].pieces())
        for (_, _, target), term, rest in zip(chosen, parts[1::2], parts[2::2], strict=True):
            pieces += [Span(target, Role.TERM, term.text), *rest.pieces()]
        return Marked.of(pieces)

    def _matches(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, the end and the target term of each source term in `text`."""
        places, tokens = [found.span() for found in _TOKEN.finditer(text)], _tokens(text)
        capitals = is_in_capitals(text)
        for first, (start, _) in enumerate(places):
            node = self._root
            for last in range(first, len(tokens)):
                following = node.following.get(tokens[last].lower())
                if following is None or tokens[last] == HOLE:
                    break
                node, end = following, places[last][1]
                if tokens[last + 1 : last + 3] == ("'", "t"):  # "can" is not in "can't"
                    continue
                if node.targets and not _is_whole(text, start, end):
                    continue
                if target := node.targets.get(tokens[first : last + 1]):
                    yield start, end, target
                elif node.targets and (capitals or _SENTENCE_START.match(text, 0, start)):
                    written, target = next(iter(node.targets.items()))
                    if not "".join(written).isupper():  # "IT" does not match in "It is"
                        yield start, end, target.upper() if capitals else target


def has_terms(translation: str, terms: Sequence[Span]) -> bool:
    """Return whether the translation has each term, as whole words, as often as the source does."""
    places, tokens = [found.span() for found in _TOKEN.finditer(translation)], _tokens(translation)
    for term, count in Counter(span.text for span in terms).items():
        wanted = _tokens(term)
        starts = (at for at in range(len(tokens)) if tokens[at : at + len(wanted)] == wanted)
        ends = ((places[at][0], places[at + len(wanted) - 1][1]) for at in starts)
        if sum(_is_whole(translation, start, end) for start, end in ends) < count:
            return False
    return True


def _is_whole(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is whole words, but for any particles written onto them."""
    return bool(_STARTS_WORD.match(text, start) and _ENDS_WORD.match(text, end))


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.replace("’", "'")))


def read_glossary(paths: list[Path], options: CorpusOptions) -> Glossary:
    from nmt.formats.corpora.corpus import read_corpus  # slow to import, and seldom needed

    terms: dict[str, str] = {}
    for path in paths:
        for pair in read_corpus(path, replace(options, purpose=Purpose.GLOSSARY)):
            source, target = (tidy(side.replace(HOLE, "")) for side in pair)
            source = tidy(as_source(source))
            if not (source or target):  # a row with only a note
                continue
            if not (source and target):
                raise NmtError(
                    f"{path}: the entry {source or target!r} has only one side. Give it both; to "
                    "keep a term as it is, write it twice."
                )
            if terms.get(source, target) != target:
                log.warning(f"{path}: {source!r} is given twice. Using {target!r}, the later.")
            terms[source] = target
    return Glossary(terms.items())
