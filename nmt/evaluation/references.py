"""Read the sources and references that systems are scored on."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError, UsageError
from nmt.formats.catalogues.names import is_keyed
from nmt.formats.corpora.aligned import are_keyed, require_aligned
from nmt.formats.corpora.catalogues import is_catalogue, read_messages
from nmt.formats.corpora.counterparts import is_document
from nmt.formats.corpora.folders import catalogues_among, files_in
from nmt.formats.corpora.keyed import matching_files, paired_messages
from nmt.formats.corpora.pairs import CorpusOptions, MarkedPair, Pair, Purpose
from nmt.formats.corpora.plain import read_sentences
from nmt.spans.marked import Marked, Role
from nmt.system.files import PathLike, as_paths
from nmt.text.languages import code_of, language_of
from nmt.text.normalisation import tidy

log = logging.getLogger(__name__)

_ADVICE = "Give a file with a sentence on each line, or a catalogue."


@dataclass(frozen=True)
class TestSet:
    sources: list[str]  # empty when only references were given
    references: list[list[str]]
    name: str
    language: str | None
    source_language: str | None = None
    messages: list[MarkedPair] = field(default_factory=list)  # a catalogue's, one for each line
    originals: Path | None = None  # the file or folder of an app's messages, if it was given


def read_files(source: PathLike | None, paths: list[Path], reading: CorpusOptions) -> TestSet:
    files = {
        str(path): list(read_sentences(path, reading.encoding, _ADVICE))
        for path in [*paths, *as_paths(source)]
    }
    require_aligned({name: len(lines) for name, lines in files.items()})
    sources = files[str(Path(source))] if source else []
    language = code_of(reading.target) or language_of(paths[0]) or reading.target_language
    start = code_of(reading.source) or (language_of(Path(source)) if source else None)
    return TestSet(sources, [files[str(path)] for path in paths], str(paths[0]), language, start)


def read_corpora(corpora: CorpusFiles, reading: CorpusOptions) -> TestSet:
    messages = []

    def noted(message: MarkedPair) -> list[Pair]:
        messages.append(message)
        return [(plain_text(message.source), plain_text(message.target))]

    reading = replace(reading, pairs_of=noted, purpose=Purpose.TEST_SET)
    sources, targets = map(list, zip(*corpora.read(reading), strict=True))
    languages = reading.target_language, reading.source_language
    only_messages = messages if len(messages) == len(sources) else []
    originals, name = corpora.aligned[0] if corpora.aligned else (None, corpora)
    return TestSet(sources, [targets], str(name), *languages, only_messages, originals)


def is_matched_by_entry(path: Path) -> bool:
    return path.is_dir() or is_catalogue(path) or is_keyed(path)


def read_translations(path: Path, test: TestSet, encoding: str) -> list[str]:
    """Return a file's lines, or a catalogue's translation of each of the test set's messages.

    Fuzzy entries count here, since `nmt translate` marks all that it writes as fuzzy.
    """
    if any(each.is_aligned for each in test.messages) and (path.is_dir() or is_document(path)):
        return _warn_of_blanks(_aligned_translations(path, test, encoding), path, test)
    if not is_matched_by_entry(path):
        return list(read_sentences(path, encoding, _ADVICE))
    if not test.messages:
        raise UsageError(f"{path} is matched entry by entry, so --ref must be a catalogue too.")
    reading = CorpusOptions(None, None, encoding, test.source_language, test.language)
    by_key, by_source = {}, {}
    for message in _messages_in(path, test, reading):
        if message.target.text.strip():
            source, text = plain_text(message.source), plain_text(message.target)
            by_key[message.key, source] = by_source[source] = text
    lines = [
        by_key.get((message.key, source)) or by_source.get(source, "")
        for message, source in zip(test.messages, test.sources, strict=True)
    ]
    return _warn_of_blanks(lines, path, test)


def _aligned_translations(path: Path, test: TestSet, encoding: str) -> list[str]:
    """Align another translation with the source, and cut it where the reference is cut."""
    from nmt.alignment.documents import aligned_documents  # slow to import

    if not test.originals:
        raise UsageError(f"{path} is aligned with its source, so give --src and --ref.")
    reading = CorpusOptions(None, None, encoding, test.source_language, test.language)
    by_key, by_sentence = {}, defaultdict(list)
    for pair in aligned_documents(test.originals, path, reading):
        text, sentences = plain_text(pair.marked_target), pair.sentences
        if pair.message:
            by_key[pair.message.key, pair.message.source] = text
        else:  # what was added goes with the sentence before it
            index = sentences.start if sentences else max(sentences.start - 1, 0)
            by_sentence[pair.source_place.file, index].append(text)
    return [
        tidy(" ".join(text for index in each.sentences for text in by_sentence[each.file, index]))
        if each.is_aligned
        else by_key.get((each.key, each.source), "")
        for each in test.messages
    ]


def _warn_of_blanks(lines: list[str], path: Path, test: TestSet) -> list[str]:
    if not any(lines):
        raise NmtError(f"{path} translates no entry of {test.name}. Check the two names.")
    if missing := lines.count(""):
        log.warning(f"{path} lacks {missing:,} of the entries in {test.name}. They score as blank.")
    return lines


def _messages_in(path: Path, test: TestSet, reading: CorpusOptions) -> Iterator[MarkedPair]:
    if test.originals and are_keyed(test.originals, path):
        return paired_messages(matching_files(test.originals, path), reading)
    if is_keyed(path):
        raise UsageError(f"{path} is matched by key, so give its source as --src, and --ref too.")
    files = catalogues_among(files_in(path)) if path.is_dir() else [path]
    return read_messages(files, reading, str(path))


def plain_text(text: Marked) -> str:
    """Return a message on one line, with a space for each `\\n`, which is no word to be scored."""
    return tidy(text.replaced(lambda s: " " if s.role is Role.BREAK and s.markup else s).render())
