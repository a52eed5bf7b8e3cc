"""Turn documents and their translations, as two files or two folders, into sentence pairs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from nmt.alignment.contents import pair_by_content
from nmt.alignment.pairs import DocumentPair as DocumentPair
from nmt.alignment.pairs import Place
from nmt.alignment.paragraphs import prose_format
from nmt.alignment.reading import PlacedSentence, read_document, texts_of_pair
from nmt.alignment.sentences import Bead, ModelEvidence, Sentence, align_sentences
from nmt.errors import NmtError
from nmt.formats.corpora.aligned import note_languages
from nmt.formats.corpora.counterparts import (
    Sides,
    language_of_document,
    sides_of_folders,
    sides_within,
)
from nmt.formats.corpora.counterparts import are_documents as are_documents
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.keyed import FilePair, keyed_files, paired_messages
from nmt.formats.corpora.pairs import CorpusOptions, Unrelated
from nmt.formats.corpora.verses import is_usfm, read_verses
from nmt.spans.protection import protect
from nmt.text.languages import same_language
from nmt.text.scripts import has_letters

log = logging.getLogger(__name__)

_MOST_NAMED = 10
_LONGEST_NAME = 4  # words; a longer text that is the same on both sides was not translated


def aligned_documents(
    source: Path,
    target: Path,
    options: CorpusOptions,
    split: bool = True,
    evidence: ModelEvidence | None = None,
) -> list[DocumentPair]:
    """Return every bead of two documents, or of two folders of them, whatever its shortcoming."""
    sides = find_sides(source, target, options)
    messages = [pair for files in keyed_files(source, target) for pair in _by_key(files, options)]
    if not (messages or sides.files):
        raise Unrelated(f"{source} and {target} have no documents or messages in common.")
    return _add_sentences(messages, sides, options, split, evidence)


def find_sides(source: Path, target: Path, options: CorpusOptions) -> Sides:
    """Pair the documents by their names, and note in `options` the languages that those give."""
    if source.is_dir() != target.is_dir():
        raise NmtError(f"Only one of {source} and {target} is a folder. Give two, or two files.")
    note_languages(source, target, options)
    if not source.is_dir():
        sides = Sides([] if keyed_files(source, target) else [(source, target)], [], [])
    elif source.samefile(target):
        sides = sides_within(source, files_in(source), options) or Sides([], [], [])
    else:
        sides = sides_of_folders(source, target, options)
    named = {(language_of_document(a), language_of_document(b)) for a, b in sides.named}
    if len(named) == 1 and len({*(languages := named.pop())}) == 2:
        options.found(*languages)
    return sides


def _by_key(files: FilePair, options: CorpusOptions) -> Iterator[DocumentPair]:
    for message in paired_messages([files], options):
        texts = message.source.render(), message.target.render().strip()
        start = Place.of_line(str(files[0]), message.source_line)
        end = Place.of_line(message.file, message.line) if texts[1] else Place(message.file)
        yield DocumentPair(*texts, 1.0, start, end, message=message)


def aligned_sides(
    sides: Sides, options: CorpusOptions, split: bool = True, evidence: ModelEvidence | None = None
) -> list[DocumentPair]:
    """Refuse the documents if none translates another. Warn of any that is left over."""
    named = [pair for pair in sides.named if all(map(is_usfm, pair))]
    sources = [*(source for source, _ in named), *filter(is_usfm, sides.sources)]
    targets = [*(target for _, target in named), *filter(is_usfm, sides.targets)]
    if not (sources and targets):
        return _by_sentence(sides, options, split, evidence)
    verses, rest = [*_by_verse(sources, targets, options)], sides.without({*sources, *targets})
    return _add_sentences(verses, rest, options, split, evidence)


def _add_sentences(
    pairs: list[DocumentPair],
    sides: Sides,
    options: CorpusOptions,
    split: bool,
    evidence: ModelEvidence | None,
) -> list[DocumentPair]:
    """Beside messages or verses that pair, a licence or a note that does not is no error."""
    try:
        return pairs + (aligned_sides(sides, options, split, evidence) if sides.files else [])
    except Unrelated as error:
        if not pairs:
            raise
        log.warning(error)
        return pairs


def _by_verse(
    sources: list[Path], targets: list[Path], options: CorpusOptions
) -> Iterator[DocumentPair]:
    for pair in read_verses(sources, targets, options):
        start, end = Place(pair.file, pair.source_lines), Place(pair.target_file, pair.target_lines)
        yield DocumentPair(pair[0], pair[1], 1.0, start, end, pair.source_lines)


def _by_sentence(
    sides: Sides, options: CorpusOptions, split: bool, evidence: ModelEvidence | None
) -> list[DocumentPair]:
    languages = options.source_language, options.target_language

    @cache
    def read(file: Path, side: int) -> list[PlacedSentence]:
        return read_document(file, languages[side], options.encoding, split)

    def sentences(file: Path, side: int) -> list[Sentence]:
        return [each.sentence for each in read(file, side)]

    def align(files: Sequence[FilePair]) -> dict[FilePair, list[Bead]]:
        """All at once, so that short documents learn their words from each other."""
        found = align_sentences([(sentences(a, 0), sentences(b, 1)) for a, b in files], evidence)
        return {
            pair: each.beads for pair, each in zip(files, found, strict=True) if each.is_related
        }

    beads = align(sides.named)
    if len(sides.files) == 2 and sides.named and not beads:
        raise _refusal(sides.named[0], [read(file, side) for side, file in enumerate(sides.files)])
    # Like names may mislead too, as when chapters have been numbered anew.
    unrelated = [pair for pair in sides.named if pair not in beads]
    sources = [*sides.sources, *(source for source, _ in unrelated)]
    targets = [*sides.targets, *(target for _, target in unrelated)]
    if sources and targets:
        chosen = pair_by_content(
            [sentences(file, 0) for file in sources], [sentences(file, 1) for file in targets]
        )
        if more := [(sources[i], targets[j]) for i, j in chosen]:
            beads = align([*beads, *more])
        for source, target in (pair for pair in more if pair in beads):
            log.info(f"Paired {source} with {target}, by their content.")
    if not beads:
        raise Unrelated(
            f"None of these documents seems to translate another: {_listed(sides.files)}. Check "
            "the names of the folders, and --from and --to."
        )
    paired = {file for pair in beads for file in pair}
    if left_over := [file for file in sides.files if file not in paired]:
        log.warning(f"Left out, since no counterpart was found: {_listed(left_over)}.")
    is_one_language = all(languages) and same_language(str(languages[0]), str(languages[1]))
    return [
        pair
        for files, own in beads.items()
        for pair in _pairs(own, files, (read(files[0], 0), read(files[1], 1)), is_one_language)
    ]


def _refusal(files: FilePair, documents: Sequence[list[PlacedSentence]]) -> Unrelated:
    for file, sentences in zip(files, documents, strict=True):
        if not sentences:
            return Unrelated(f"{file} has no text. If it is a scan, have its text recognised.")
    return Unrelated(
        f"{files[0]} and {files[1]} do not seem to translate each other. Check the two names. If "
        "one translates only a part of the other, cut that part out and give it alone."
    )


def _listed(files: Iterable[Path]) -> str:
    names = list(map(str, files))
    more = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more


def _pairs(
    beads: Iterable[Bead],
    files: FilePair,
    documents: Sequence[list[PlacedSentence]],
    is_one_language: bool,
) -> Iterator[DocumentPair]:
    units = ["paragraph" if (f := prose_format(file)) and f.parts else "line" for file in files]

    def side(index: int, indices: range) -> tuple[list[PlacedSentence], Place]:
        own = documents[index][indices.start : indices.stop]
        first = min((each.lines.start for each in own), default=0)
        lines = range(first, max((each.lines.stop for each in own), default=0))
        return own, Place(str(files[index]), lines, units[index])

    for bead in beads:
        (sources, start), (targets, end) = side(0, bead.sources), side(1, bead.targets)
        source, target = texts_of_pair(sources, targets)
        is_copy = source == target and not is_one_language and _is_prose(source)
        yield DocumentPair(source, target, bead.score, start, end, bead.sources, is_copy)


def _is_prose(text: str) -> bool:
    return sum(map(has_letters, protect(text).text.split())) > _LONGEST_NAME
