"""The steps that every text takes: protect, split, search, check and retry, and join again."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import regex

from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError
from nmt.formats.core.matches import Match
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.search.hypotheses import MAX_BEAM, OnBatchDone, SearchSettings
from nmt.search.steps import Steps
from nmt.spans.codes import open_codes
from nmt.spans.comparison import Comparison
from nmt.spans.kept import KeptText
from nmt.spans.marked import Marked, Syntax
from nmt.spans.masking import stand_in_styles
from nmt.spans.protection import protect
from nmt.spans.respelling import read_marked, restore_marked
from nmt.spans.segments import Segmenter, Segments, join_known_runs
from nmt.store.aids import MEND, Aids, WordList
from nmt.store.config import ModelConfig
from nmt.system.lines import MAX_LINE_CHARACTERS
from nmt.text.faults import FaultKind
from nmt.text.languages import base_language
from nmt.text.lengths import expected_ratio
from nmt.text.normalisation import normalise_source
from nmt.text.scripts import has_letters
from nmt.tokenization.spelled import SpelledTokenizer
from nmt.tokenization.tokenizer import is_one_token, is_spelled_with
from nmt.translating.as_written import ranked_as_written, segments_as_written
from nmt.translating.assembly import (
    Ranked,
    assemble,
    assemble_string,
    join_pieces,
    remove_added_stops,
)
from nmt.translating.attempts import Context
from nmt.translating.capitals import CapitalRestorer
from nmt.translating.glossary import Glossary
from nmt.translating.links import Linker
from nmt.translating.marking import Marker
from nmt.translating.rare_words import RareWords
from nmt.translating.results import SentencePair, Translation
from nmt.translating.searches import Searches
from nmt.translating.tags import SpanPlacer

if TYPE_CHECKING:  # translating without a memory does not wait for NumPy's import
    from nmt.translating.memory import TranslationMemory
    from nmt.translating.memory.leading import Leader
    from nmt.translating.memory.led_searches import LedSearches
    from nmt.translating.memory.recall import PlaceTags

log = logging.getLogger(__name__)


_NEARLY_EXACT = 99  # percent, for a match that cannot be used as it stands
# Line breaks and other control characters, except the tab and a terminal's colour codes.
_CONTROLS = re.compile("(?:(?!\x1b\\[[0-9;]*m)[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029])+")
_WITHOUT_MARGINS = regex.compile(r"(?s)[^\s\p{Cf}](?:.*[^\s\p{Cf}])?")

Item = TypeVar("Item")
Result = TypeVar("Result", Translation, str)
_Assemble = Callable[[str, Marked, Segments, list[Ranked], int, bool], Result]
_Recall = Callable[[Marked], SentencePair | None]

# Called after each batch, with roughly the number of lines in that batch.
OnLinesDone = Callable[[float], object] | None


class Pipeline:
    """Translates texts. It keeps no state between calls, so threads can share it."""

    def __init__(
        self,
        config: ModelConfig,
        engine: Engine,
        glossary: Glossary | None = None,
        memory: "TranslationMemory | None" = None,
        split: bool = True,
        kept: KeptText | None = None,
        aids: Aids | None = None,
    ) -> None:
        self.config, self.engine, self.glossary = config, engine, glossary
        self.spellings = spellings = config.chosen_spellings
        self.memory = memory and memory.in_spellings(spellings)
        if any(spellings):
            engine = engine.with_tokenizer(SpelledTokenizer(engine.tokenizer, spellings.target))
        codes = config.source_language, config.target_language
        source, target = (code and base_language(code) for code in codes)
        is_letter = lru_cache(partial(is_spelled_with, engine.tokenizer))
        ratio = expected_ratio(source, target, config.decoding.letter_ratio)
        comparison = Comparison((source, target), ratio, is_letter)
        styles = stand_in_styles(list(engine.tokenizer.placeholders), engine.tokenizer.knows)
        # A vocabulary has a piece of its own for each everyday word.
        is_common = partial(is_one_token, engine.tokenizer)
        linker = Linker(engine)
        self._context = Context(
            engine.tokenizer,
            source,
            target,
            comparison,
            styles,
            config.decoding,
            spellings,
            CapitalRestorer(engine),
            linker,
            SpanPlacer(linker),
            is_common,
        )
        terms = glossary and glossary.in_spellings(spellings)
        self._marker = Marker(self._context, terms, kept, is_letter)
        self._segment = Segmenter(
            source, split, config.decoding.max_source_length, self._count_tokens
        )
        if memory and not engine.can_steer and engine.can_trace:
            log.warning(
                "This engine cannot steer, so the memory gives only its matches. "
                "Use --engine native or --engine torch to have it lead the rest."
            )
        self._leader = cache(self._make_leader)  # which copies of the pipeline share
        self._rare_words = self._rare_words_of(aids.words) if aids else None
        self._corpus = self._read_own_corpus(aids.memory) if aids and aids.memory else None

    def ensure_memory(self) -> "TranslationMemory":
        self.memory = self.memory or self._read_memory([])
        return self.memory

    def _read_memory(self, paths: list[Path]) -> "TranslationMemory":
        from nmt.translating.memory import TranslationMemory

        languages = self.config.source_language, self.config.target_language
        memory = TranslationMemory(paths, CorpusOptions(None, None, "utf-8", *languages))
        return memory.in_spellings(self.spellings)

    def _read_own_corpus(self, path: Path) -> "TranslationMemory":
        try:
            return self._read_memory([path])
        except NmtError as error:
            raise NmtError(f"{path} is damaged. {MEND}") from error

    def _rare_words_of(self, words: WordList) -> RareWords | None:
        languages = self._context.comparison.languages
        return RareWords(words, self.spellings.source, languages) if words else None

    def with_words(self, words: WordList) -> Self:
        """Return a pipeline with this word list in the place of the model's own."""
        view = copy(self)
        view._rare_words = self._rare_words_of(words)
        return view

    def with_pairs(self, pairs: Iterable[tuple[Marked, Marked]]) -> Self:
        """Return a pipeline whose memory also has these pairs, ahead of those of its files."""
        if not (pairs := list(pairs)):
            return self
        view = copy(self)
        view.memory = view.ensure_memory().with_pairs(pairs)
        return view

    def without_files(self, files: Iterable[Path]) -> Self:
        """Return a pipeline whose memory lacks the pairs of these files."""
        view = copy(self)
        view.memory = self.memory and self.memory.without(files)
        return view

    def lead_digests(self, texts: Sequence[Marked]) -> list[str]:
        """Return for each text a digest of the pairs that would match or lead it; "" if none."""
        if not (memory := self.memory):
            return [""] * len(texts)
        read = map(self._read, texts)
        return [memory.digest_for([text, *self._segment(text).parts]) for text in read]

    def sentences_of(self, text: Marked) -> list[Marked]:
        """Return the parts that a text would be translated in."""
        text = _normalised(text)
        cut = self._segments(text, self._new_recall(self._context.placer.place))
        return segments_as_written(text, cut, self.spellings.source).parts

    def place_tags(self, source: Marked, text: str, order: Sequence[int]) -> tuple[Marked, bool]:
        read = self.spellings.target.without_variants.read(text)
        placed, is_reordered = self._context.placer.place(self._read(source), read, order)
        return restore_marked(placed), is_reordered

    def translate_lines(
        self, lines: Sequence[str], beam: int, n_best: int, progress: OnLinesDone
    ) -> list[Translation]:
        """Translate lines of plain text, in which the spans have yet to be found."""
        return self._run_lines(lines, self._settings(beam, n_best), progress, assemble)

    def translate_to_strings(self, lines: Sequence[str], beam: int) -> list[str]:
        """Return the translations that `translate_lines` would, and save the work on the rest."""
        brief = copy(self)
        brief._context = replace(self._context, reports=False)
        return brief._run_lines(lines, self._settings(beam, 1), None, assemble_string)

    def translate_texts(
        self, texts: Sequence[Marked], beam: int, n_best: int, progress: OnLinesDone
    ) -> list[Translation]:
        """Translate a document's texts. One may be a heading or a label, and gets no full stop."""
        settings = self._settings(beam, n_best)
        chunks = (
            self._texts(
                map(Marked.render, chunk), chunk, settings, progress, assemble, fragments=True
            )
            for chunk in self._chunks(texts)
        )
        return self.engine.run(*chunks)

    def add_close_matches(
        self, results: Sequence[Translation], texts: Sequence[Marked] | None = None
    ) -> None:
        """Fill in `matches` where the model was used. `texts` are a document's marked sources."""
        if not self.memory:
            return
        for index, result in enumerate(results):
            if result.origin in ("model", "mixed"):
                text = texts[index] if texts else protect(result.source)
                result.matches.extend(self._close_matches(self.memory, self._read(text)))

    def match_sentences(self, text: Marked) -> Iterator[tuple[Marked, int]]:
        """Yield each sentence, with the percentage of its best match or 0. None is translated."""
        recall = self._new_recall(lambda source, *_: (source, False))
        for part in self._segments(_normalised(text), recall).parts:
            sentence, known = part.revert_terms(), recall(part)
            if known:
                yield sentence, _NEARLY_EXACT if known.repaired else 100
            elif close := self.memory and self.memory.matches(sentence):
                yield sentence, min(close[0].percent, _NEARLY_EXACT)
            else:
                yield sentence, 0

    def _close_matches(self, memory: "TranslationMemory", text: Marked) -> list[Match]:
        """Return those of the whole text, or else the best for each of its sentences."""
        if whole := memory.matches(text):
            return whole
        parts = (part for part in self._segment(text).parts if part != text)
        return [match for p in parts if not memory.holds(p) for match in memory.matches(p)[:1]]

    def _settings(self, beam: int, n_best: int) -> SearchSettings:
        if not (1 <= beam <= MAX_BEAM and 1 <= n_best <= MAX_BEAM):
            raise UsageError(f"--beam and --n-best must be from 1 to {MAX_BEAM}.")
        decoding = self.config.decoding
        return SearchSettings(beam, n_best, decoding.length_ratio, decoding.length_penalty)

    def _chunks(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        size = self.engine.chunk_size
        return [items[start : start + size] for start in range(0, len(items), size)]

    def _run_lines(
        self,
        lines: Sequence[str],
        settings: SearchSettings,
        progress: OnLinesDone,
        finish: _Assemble[Result],
    ) -> list[Result]:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NmtError(
                    f"Line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Break it up."
                )
        chunks = (self._lines(chunk, settings, progress, finish) for chunk in self._chunks(lines))
        return self.engine.run(*chunks)

    def _lines(
        self,
        lines: Sequence[str],
        settings: SearchSettings,
        progress: OnLinesDone,
        finish: _Assemble[Result],
    ) -> Steps[list[Result]]:
        texts = list(map(mark_line, lines))
        return (yield from self._texts(lines, texts, settings, progress, finish, fragments=False))

    def _texts(
        self,
        lines: Iterable[str],
        texts: Sequence[Marked],
        settings: SearchSettings,
        progress: OnLinesDone,
        finish: _Assemble[Result],
        fragments: bool,
    ) -> Steps[list[Result]]:
        recall = self._new_recall(self._context.placer.place)
        normalised = list(map(_normalised, texts))
        cuts = [self._segments(text, recall) for text in normalised]
        parts = [part for cut in cuts for part in cut.parts]
        report = progress and (lambda count: progress(count * len(cuts) / len(parts)))
        found = iter((yield from self._translate(parts, recall, settings, report)))
        results, is_spelled = [], any(self.spellings)
        for line, text, written, cut in zip(lines, texts, normalised, cuts, strict=True):
            own = [next(found) for _ in cut.parts]
            if is_spelled:
                own = remove_added_stops(cut, own, fragments)  # while a final letter looks like one
                cut = segments_as_written(written, cut, self.spellings.source)
                own = list(map(ranked_as_written, cut.parts, own))
            results.append(finish(line, text, cut, own, settings.n_best, fragments))
        return results

    def _read(self, text: Marked) -> Marked:
        return read_marked(text, self.spellings.source)

    def _new_recall(self, place_tags: "PlaceTags") -> _Recall:
        """Return a look-up in the memory that asks once for a text, as a line or as a sentence."""
        if not (memory := self.memory):
            return lambda _: None

        @cache
        def recall(text: Marked, _: Syntax | None) -> SentencePair | None:
            found = memory.recall(text, place_tags)
            if found and found.repaired and not self._marker.follows_rules(text, found.target):
                return None  # an exact match wins outright, but a near one does not
            return found

        # Texts that differ only in their syntax are equal, so that must be part of the key.
        return lambda text: recall(open_codes(text.revert_terms(), False), text.syntax)

    def _segments(self, text: Marked, recall: _Recall) -> Segments:
        """From here until `as_written`, each letter has its usual form, and each sign a proxy."""
        if self.memory and recall(read := self._read(text)):
            return self._segment.whole(read)
        cut = self._segment(self._marker.mark(text), recall)
        return join_known_runs(cut, recall) if self.memory else cut

    def _translate(
        self,
        parts: Sequence[Marked],
        recall: _Recall,
        settings: SearchSettings,
        progress: OnBatchDone,
    ) -> Steps[list[Ranked]]:
        """Return each part's translations. A part that comes out too short is tried in pieces."""
        found = yield from self._translate_whole(parts, recall, settings, progress)
        short = (
            index
            for index, ranked in enumerate(found)
            for fault in ranked[0].faults
            if fault.kind is FaultKind.TOO_SHORT
        )
        cuts = ((index, self._segment.at_pauses(parts[index])) for index in short)
        retried = {index: cut for index, cut in cuts if len(cut.parts) > 1}
        pieces = [piece for cut in retried.values() for piece in cut.parts]
        translated = iter((yield from self._translate_whole(pieces, recall, settings, None)))
        for index, cut in retried.items():
            own = [next(translated) for _ in cut.parts]
            found[index] = join_pieces(found[index][0].source, cut, own, settings.n_best)
        return found

    def _translate_whole(
        self,
        parts: Sequence[Marked],
        recall: _Recall,
        settings: SearchSettings,
        progress: OnBatchDone,
    ) -> Steps[list[Ranked]]:
        recalled = list(map(recall, parts))
        new = [part for part, known in zip(parts, recalled, strict=True) if not known]
        translated = iter((yield from self._search(new, settings, progress)))
        return [[known] if known else next(translated) for known in recalled]

    def _search(
        self, parts: list[Marked], settings: SearchSettings, progress: OnBatchDone
    ) -> Steps[list[Ranked]]:
        searches = self._led(Searches(self._context, settings))
        if not self._rare_words:
            return (yield from searches.translate(parts, progress))
        is_taught = self.memory.has_word if self.memory else lambda _: False
        hidden = [self._rare_words.hide(part, is_taught) for part in parts]
        found = yield from searches.translate([each.shown for each in hidden], progress)
        return [[*map(each.restore, ranked)] for each, ranked in zip(hidden, found, strict=True)]

    def _led(self, searches: Searches) -> "Searches | LedSearches":
        given, own = (each.indexes if each else [] for each in (self.memory, self._corpus))
        if not ((given or own) and self.engine.can_steer):
            return searches
        from nmt.translating.memory.leading import Memories
        from nmt.translating.memory.led_searches import LedSearches

        return LedSearches(searches, self._leader(), Memories(given, own))

    def _make_leader(self) -> "Leader":
        from nmt.translating.memory.leading import Leader

        return Leader(self._marker)

    def _count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._context.tokenizer.encode_sources(texts)))


def _normalised(text: Marked) -> Marked:
    if text.text.isascii() or not has_letters(text.text):
        return text
    # The margins are the line's layout, and stay as they are.
    return replace(
        text, text=_WITHOUT_MARGINS.sub(lambda core: normalise_source(core[0]), text.text)
    )


def mark_line(line: str) -> Marked:
    return protect(_remove_controls(line).rstrip(" "))


def _remove_controls(line: str) -> str:
    return line if line.isprintable() else _CONTROLS.sub(" ", line.replace("\ufeff", ""))
