"""Read what is checked: a corpus's pairs, a catalogue's messages, or a document's sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nmt.alignment.documents import aligned_documents, are_documents
from nmt.corpus.directions import DirectionReader
from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError
from nmt.formats.core.format import Languages
from nmt.formats.corpora.pairs import CorpusOptions, MarkedPair, PlacedPair, Purpose, placed
from nmt.formats.kinds import format_of
from nmt.spans.marked import HOLE, Marked, Role
from nmt.spans.protection import protect
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import base_language
from nmt.text.normalisation import tidy
from nmt.text.scripts import has_letters

_LONGEST_QUOTE = 60  # characters


class Rejection(NamedTuple):
    """A fault that is found by reading a file as its platform's tools do."""

    line: int
    source: str
    target: str
    fault: Fault
    form: str = ""  # the name of the entry's text that has the fault, if one has


@dataclass
class Direction:
    """All that is translated from one language into another."""

    options: CorpusOptions
    pairs: list[PlacedPair] = field(default_factory=list)
    untranslated: list[MarkedPair] = field(default_factory=list)
    unpaired: list[tuple[PlacedPair, Fault]] = field(default_factory=list)  # in documents
    is_documents: bool = False

    @property
    def languages(self) -> Languages:
        """Without their regions."""
        source, target = self.options.source_language, self.options.target_language
        return source and base_language(source), target and base_language(target)


def read_directions(
    files: CorpusFiles, source_language: str | None, target_language: str | None, encoding: str
) -> list[Direction]:
    options = CorpusOptions(source_language, None, encoding, purpose=Purpose.DELIVERY)
    documents = [pair for pair in files.aligned if are_documents(*pair)]
    others = replace(files, aligned=[pair for pair in files.aligned if pair not in documents])
    reader = DirectionReader(options, [target_language] if target_language else [])
    found: dict[int, Direction] = {}
    for index, pairs in reader.read(others):
        direction = found.setdefault(index, Direction(reader.directions[index]))
        for pair in pairs:
            if pair.message and pair.message.shortcoming == "untranslated":
                direction.untranslated.append(pair.message)
            else:
                direction.pairs.append(pair)
    if found and not any(direction.pairs for direction in found.values()):
        raise NmtError(f"{others}: no message is translated, so there is nothing to check.")
    return [*found.values(), *_read_documents(documents, replace(options, target=target_language))]


def _read_documents(files: list[tuple[Path, Path]], blank: CorpusOptions) -> Iterator[Direction]:
    """A pair's place is in the translation, which is the file to mend."""
    by_languages: defaultdict[Languages, Direction] = defaultdict(lambda: Direction(blank))
    for source, target in files:
        options = replace(blank)
        pairs = aligned_documents(source, target, options)
        direction = by_languages[options.source_language, options.target_language]
        direction.options, direction.is_documents = options, True
        for pair in pairs:
            place = pair.target_place if pair.target else pair.source_place
            located = placed((pair.source, pair.target), place.file, place.line)
            if pair.source and pair.target:
                direction.pairs.append(located)
            elif has_letters(pair.source):
                fault = Fault(FaultKind.SENTENCE_DROPPED, f"nothing in {target} translates it")
                direction.unpaired.append((located, fault))
            elif has_letters(pair.target):
                fault = Fault(FaultKind.SENTENCE_ADDED, f"nothing in {source} says this")
                direction.unpaired.append((located, fault))
    return iter(by_languages.values())


@lru_cache(maxsize=1)  # it is asked for each message, and those of a file come together
def format_name(file: str) -> str:
    """Return the name of a catalogue's format, or "mo" for a compiled one."""
    format = format_of(Path(file))
    return format.name if format else "mo"


def marked_sides(pair: PlacedPair) -> tuple[Marked, Marked]:
    if pair.message:
        return pair.message.source, pair.message.target
    return protect(tidy(pair[0])), protect(tidy(pair[1]))


def wording_of(text: Marked, stand_in: str = HOLE) -> str:
    """Return the text on one line, without its tags, and with `stand_in` for every other span."""
    if not text.spans:
        return tidy(text.text)
    pieces = (
        piece
        if isinstance(piece, str)
        else ("" if piece.hidden else " " if piece.role is Role.BREAK else stand_in)
        for piece in text.pieces()
    )
    return tidy("".join(pieces))


def quoted(words: str | Sequence[str]) -> str:
    text = tidy(words if isinstance(words, str) else " ".join(words))
    return f'"{text[:_LONGEST_QUOTE]}…"' if len(text) > _LONGEST_QUOTE else f'"{text}"'
