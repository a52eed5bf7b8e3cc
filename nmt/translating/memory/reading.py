"""Read a memory's files into an index. That of a large memory is cached."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nmt import __version__
from nmt.corpus.reading import files_behind, read_corpus
from nmt.errors import NmtError
from nmt.formats.core.format import Languages
from nmt.formats.corpora.pairs import CorpusOptions, Purpose
from nmt.spans.protection import protect
from nmt.spans.respelling import Spellings, respell
from nmt.store.cache import cached, keep_newest
from nmt.text.normalisation import normalise_source, tidy
from nmt.text.spelling import Spelling, restore_signs
from nmt.translating.memory.entries import Entry, entries_of, exact_text
from nmt.translating.memory.packed import Packed, PackedIndex

_WORTH_CACHING = 250_000  # bytes; less is read in under a second
_KIND, _MOST_CACHED = "memories", 16
_LAYOUT = 4  # raise it whenever the same files would give another index


def read_memory(
    paths: list[Path], options: CorpusOptions, languages: Languages, spellings: Spellings
) -> PackedIndex:
    options = replace(options, purpose=Purpose.MEMORY)
    pack = partial(_pack, paths, options, languages, spellings)
    # Without a sound cache, or with files that cannot be read, go the plain way below.
    with suppress(NmtError, OSError, ValueError):
        files = [file for path in paths for file in files_behind(path, replace(options))]
        is_large = sum(file.stat().st_size for file in files) >= _WORTH_CACHING
        if is_large and all(map(Path.is_file, files)):  # a pipe may give other text each time
            subject = [path.resolve() for path in paths], options.wanted_languages(), spellings
            version = repr([__version__, _LAYOUT, options.encoding, [*map(Path.resolve, files)]])
            folder = cached(_KIND, subject, files, version, lambda new: pack().save(new))
            index = PackedIndex(Packed.load(folder))
            keep_newest(_KIND, _MOST_CACHED)
            return index
    return PackedIndex(pack())


def _pack(
    paths: list[Path], options: CorpusOptions, languages: Languages, spellings: Spellings
) -> Packed:
    targets = _chosen_targets(paths, options, spellings.source)
    return Packed.of(_entries(targets, languages, spellings), languages[0])


def _chosen_targets(
    paths: list[Path], options: CorpusOptions, spelling: Spelling
) -> dict[str, str]:
    """Of several translations of one source, the commonest wins, and in a tie the latest."""
    targets: dict[str, str] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for pair in (pair for path in paths for pair in read_corpus(path, replace(options))):
        source, target = respell(tidy(normalise_source(pair[0])), spelling), tidy(pair[1])
        counts[source, target] += 1
        leader = targets.get(source, target)
        if source and target and counts[source, target] >= counts[source, leader]:
            targets[source] = target
    return targets


def _entries(
    targets: dict[str, str], languages: Languages, spellings: Spellings
) -> Iterator[Entry]:
    """What is derived from a pair gives way to a pair that has that very source."""
    for source, target in targets.items():
        whole, *derived = entries_of(protect(source), protect(target), languages, spellings)
        yield whole
        yield from (
            entry for entry in derived if restore_signs(exact_text(entry.source)) not in targets
        )
