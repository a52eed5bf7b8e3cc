"""A translation memory: what was learned, then a file's own pairs, then the memory's files.

What needs NumPy is imported when it is used, so that the first `learn` does not wait for that.
"""

import json
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Self

from nmt.errors import NmtError
from nmt.formats.core.matches import Match
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.marked import Marked
from nmt.spans.protection import protect
from nmt.spans.respelling import Spellings, read_marked
from nmt.system.lines import MAX_LINE_CHARACTERS
from nmt.text.languages import base_language
from nmt.text.normalisation import normalise_source, require_unicode, tidy
from nmt.translating.memory.entries import Entry, entries_of, exact_key, outline_key, word_stems
from nmt.translating.memory.indexes import GrowingIndex, Index
from nmt.translating.memory.recall import PlaceTags, listed, recall
from nmt.translating.results import SentencePair


class TranslationMemory:
    """Threads may share it, and one may teach it while others translate."""

    def __init__(self, paths: list[Path], options: CorpusOptions) -> None:
        source, target = options.source_language, options.target_language
        self._languages = source and base_language(source), target and base_language(target)
        self.paths, self._options = paths, options
        self._spellings = Spellings()
        self._learned, self._learning = GrowingIndex(self._languages[0]), Lock()
        self._numbers_by_source: dict[str, list[int]] = {}

    def in_spellings(self, spellings: Spellings) -> Self:
        """Return a view for a model that spells so. The files are read now, if they were not."""
        view = self if spellings == self._spellings else copy(self)
        if view is not self or "_stored" not in vars(self):
            view._spellings = spellings
            view._stored = view._read()
        return view

    @cached_property
    def _stored(self) -> list[Index]:
        return self._read()

    def _read(self) -> list[Index]:
        if not self.paths:
            return []
        from nmt.translating.memory.reading import read_memory  # slow to import

        return [read_memory(self.paths, self._options, self._languages, self._spellings)]

    def _spelled(self, source: Marked) -> Marked:
        return read_marked(source, self._spellings.source)

    def without(self, files: Iterable[Path]) -> Self:
        """Return a view that lacks these files' pairs, if it has any by name or as a document."""
        unwanted = {file.resolve() for file in files}
        paths = [path for path in self.paths if path.resolve() not in unwanted]
        outputs = self._documents_among(unwanted, paths) if paths else frozenset()
        if paths == self.paths and not outputs:
            return self
        view = copy(self)
        view.paths, view._options = paths, replace(self._options, outputs=outputs)
        view._stored = view._read()
        return view

    def _documents_among(self, files: set[Path], paths: list[Path]) -> frozenset[Path]:
        """Return those of the files that are documents, and are read with these corpora."""
        from nmt.corpus.reading import files_behind  # slow to import
        from nmt.formats.corpora.counterparts import documents_among

        documents = {*documents_among(file for file in files if file.is_file())}
        read = (
            f for path in paths if documents for f in files_behind(path, replace(self._options))
        )
        return frozenset(documents.intersection(map(Path.resolve, read)))

    def with_pairs(self, pairs: Iterable[tuple[Marked, Marked]]) -> Self:
        """Return a view in which these pairs come before those of the files."""
        groups = [entries_of(*pair, self._languages, self._spellings) for pair in pairs]
        # The later entry wins, and a pair must win over a part of another.
        entries = [entry for group in groups for entry in group[1:]]
        entries += (group[0] for group in groups)
        view = copy(self)
        view._stored = [GrowingIndex(self._languages[0], entries), *self._stored]
        return view

    def learn(self, source: str, target: str) -> None:
        source, target = _checked(normalise_source(source), "source"), _checked(target, "target")
        entries = entries_of(protect(source), protect(target), self._languages, self._spellings)
        # A correction follows the sentences of the translation that it corrects.
        entries = [entry._replace(is_match=True) for entry in entries]
        with self._learning:
            self._replace(source, [*map(self._learned.add, entries)])

    def forget(self, source: str) -> None:
        with self._learning:
            self._replace(tidy(normalise_source(source)), [])

    def _replace(self, source: str, numbers: list[int]) -> None:
        source = self._spelled(protect(source)).render()
        for number in self._numbers_by_source.get(source, ()):
            self._learned.remove(number)
        self._numbers_by_source[source] = numbers

    def learned_digest(self) -> str:
        with self._learning:
            numbers = [each[0] for each in self._numbers_by_source.values() if each]
        entries = map(self._learned.entry, sorted(numbers))
        pairs = [[entry.source.render(), entry.target.render()] for entry in entries]
        return sha256(json.dumps(pairs).encode()).hexdigest()

    def holds(self, text: Marked) -> bool:
        text = self._spelled(text)
        return any(any(listed(index, exact_key, text)) for index in self.indexes)

    def has_word(self, word: str) -> bool:
        """Return whether an entry that can lead the model has this word, in any form."""
        keys = word_stems(word, self._languages[0])
        return any(len(index.listed_under(key)) for index in self.indexes for key in keys)

    def recall(self, text: Marked, place_tags: PlaceTags) -> SentencePair | None:
        """Return the stored translation of `text`, or None if there is no usable one."""
        return recall(self.indexes, text, self._languages, place_tags)

    def matches(self, text: Marked) -> list[Match]:
        """Return the stored pairs whose sources are closest to `text`, if any is close."""
        from nmt.translating.memory.close_matches import close_matches

        return close_matches(self.indexes, self._spelled(text), self._languages[0])

    def examples(self, sentence: Marked) -> list[tuple[int, Entry]]:
        """Return the entries that should lead a sentence. A lower number has the greater say."""
        from nmt.translating.memory.retrieval import choose_examples

        indexes = self.indexes
        return choose_examples(indexes, sentence, self._languages[0]) if indexes else []

    def digest_for(self, texts: Iterable[Marked]) -> str:
        """Return a digest of the entries that would match or lead these texts; "" if none would."""
        entries: set[Entry] = set()
        for text in texts:
            entries.update(entry for _, entry in self.examples(text))
            for index, key in product(self.indexes, (exact_key, outline_key)):
                entries.update(listed(index, key, text))
        pairs = sorted([entry.source.render(), entry.target.render()] for entry in entries)
        return sha256(json.dumps(pairs).encode()).hexdigest()[:8] if pairs else ""

    @property
    def indexes(self) -> list[Index]:
        """Those that have entries, the most trusted first."""
        return [index for index in (self._learned, *self._stored) if len(index)]


def _checked(text: str, side: str) -> str:
    if len(text) > MAX_LINE_CHARACTERS:
        raise NmtError(f"The {side} is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
    require_unicode(text, f"The {side}")
    if not tidy(normalise_source(text)):
        raise NmtError(f"The {side} is empty. Give a text and its translation.")
    return tidy(text)
