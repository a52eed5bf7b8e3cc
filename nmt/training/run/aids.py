"""Try on the dev set what may help a model beside its weights, and store what does."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from operator import ne

from nmt.engines.engine import engine_for
from nmt.evaluation.scores import Scorer
from nmt.formats.corpora.pairs import Pair
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.spans.respelling import read_text
from nmt.store.aids import MEMORY, WORDS, Aids, WordList, write_memory, write_word_list
from nmt.store.config import Decoding, ModelConfig
from nmt.store.folder import TorchModel
from nmt.store.verdict import is_weak
from nmt.text.inflection import noun_key, noun_keys
from nmt.text.languages import base_language
from nmt.text.scripts import script_of_letter
from nmt.text.spelling import Spelling
from nmt.training.data.directions import FEWEST_DEV
from nmt.training.run import messages
from nmt.training.run.dev_sets import DevSet, DevSets
from nmt.training.run.folder import RunFolder
from nmt.training.run.selection import Mark
from nmt.training.run.state import RunState
from nmt.translating.pipeline import Pipeline
from nmt.translating.rare_words import word_starts

_MOST_PAIRS = 50_000  # a model that is weak with more lacks time, and not words
_SENTENCES = 200  # of the dev set
_MEMORY_GAIN = 0.5  # that is worth slower translation
# A dev set that was held out has few new words, so it can show only that copying them does harm.
_COPYING_LOSS = 0.5
# An entry is used if the corpus has words like its own at most so often.
_RARITIES = 0, 5, 20
_FEWEST_CHANGED = 10  # dev sentences; with fewer, one wrong entry could condemn a dictionary
# What trying the corpus costs, or a dictionary, against validating on the same sentences.
_LED_COST, _PLAIN_COST = 45, 8


class AidChooser:
    def __init__(self, folder: RunFolder, state: RunState, sets: DevSets) -> None:
        self._folder, self._config, self._sets = folder, state.config, sets
        self._dictionaries = [folder.read_dictionary(each.index) for each in sets.main]
        # A base model knows words that are in no pair here, unless we have all of its corpus.
        self._has_whole_corpus = not state.base or state.inheritance.knows_base_corpus
        datasets = (folder.datasets_of(state.config.architecture, e.index) for e in sets.main)
        # Opening a dataset reads all of it, so the stored counts are asked first.
        self._is_small = max(state.direction_pairs, default=0) <= _MOST_PAIRS and all(
            sum(map(len, each)) <= _MOST_PAIRS for each in datasets
        )
        self._trained_on_dev = state.trained_on_dev

    def cost(self, marks: Sequence[Mark]) -> float:
        """Return how many validations' time `choose` takes, for a model with these marks."""
        tries_corpus = any(map(self._may_need_corpus, self._sets.main, marks))
        trials = tries_corpus + any(self._dictionaries)
        share = min(1, _SENTENCES / len(self._sets.main[0].validator))
        return trials * share * (_LED_COST if tries_corpus else _PLAIN_COST)

    def choose(
        self, load: Callable[[], TorchModel], decodings: Sequence[Decoding], marks: Sequence[Mark]
    ) -> list[bool]:
        """Store each direction's aids, in the place of earlier ones. Return which have any."""
        each = enumerate(zip(decodings, marks, strict=True))
        return [self._choose(load, index, decoding, mark) for index, (decoding, mark) in each]

    def _choose(
        self, load: Callable[[], TorchModel], index: int, decoding: Decoding, mark: Mark
    ) -> bool:
        dev, dictionary = self._sets.main[index], self._dictionaries[index]
        memory, words = (self._folder.path_of(name, index) for name in (MEMORY, WORDS))
        aids, tries_corpus = Aids(), self._may_need_corpus(dev, mark)
        if tries_corpus or dictionary:
            direction = replace(self._config.each_direction[index], decoding=decoding)
            config = self._config.with_directions([direction])
            trial = _Trial(config, load(), dev)
            pairs = self._folder.read_pairs(self._config, index, _MOST_PAIRS)
            spelling = config.chosen_spellings.source
            starts = Counter(chain(*(_starts_in(source, spelling) for source, _ in pairs)))
            if tries_corpus:
                write_memory(memory, pairs)
                known = sorted(starts) if _share_a_script(pairs) else []
                aids = trial.with_corpus(Aids(memory, WordList(known)))
            if dictionary:
                counts = _occurrences(dictionary, starts, config)
                aids = trial.with_dictionary(aids, counts, self._can_judge(dev))
        if not aids.memory:
            memory.unlink(missing_ok=True)
        if aids.words:
            write_word_list(words, aids.words)
        else:
            words.unlink(missing_ok=True)
        return bool(aids.memory or aids.words)

    def _may_need_corpus(self, dev: DevSet, mark: Mark) -> bool:
        is_possible = self._has_whole_corpus and self._is_small and self._can_judge(dev)
        return is_possible and is_weak(mark.bleu, mark.chrf)

    def _can_judge(self, dev: DevSet) -> bool:
        return dev.index not in self._trained_on_dev and len(dev.pairs) >= FEWEST_DEV


class _Trial:
    """Translates one direction's dev set as `nmt translate` would, with one aid or another."""

    def __init__(self, config: ModelConfig, model: TorchModel, dev: DevSet) -> None:
        self._config, self._engine = config, engine_for(model, dev.tokenizer)
        pairs = random.Random(0).sample(dev.pairs, min(len(dev.validator), _SENTENCES))
        self._sources = [source for source, _ in pairs]
        self._scorer = Scorer([[target for _, target in pairs]], config.target_language)
        self._pipelines: dict[bool, Pipeline] = {}  # which keep the examples that they have read

    def with_corpus(self, offered: Aids) -> Aids:
        """Return those of the aids that are worth having."""
        aids = Aids()
        plain = best = self._mark(self._translate(aids))
        if offered.words:
            mark = self._mark(self._translate(copying := Aids(words=offered.words)))
            if mark.score >= best.score - _COPYING_LOSS:
                aids, best = copying, mark
        mark = self._mark(self._translate(led := replace(aids, memory=offered.memory)))
        if mark.score >= best.score + _MEMORY_GAIN:
            aids, best = led, mark
        messages.aids(self._config.each_direction[0], aids, len(self._sources), plain, best)
        return aids

    def with_dictionary(self, aids: Aids, occurrences: dict[Pair, int], can_judge: bool) -> Aids:
        """Return the aids with the entries that do best on the dev set, which may be none."""

        def with_entries(rarity: int) -> Aids:
            entries = [entry for entry, count in occurrences.items() if count <= rarity]
            return replace(aids, words=replace(aids.words, entries=entries))

        # The rarest words get their entries unless the dev set speaks against that.
        chosen, marks = with_entries(_RARITIES[0]), None
        if can_judge:
            plain = self._translate(aids)
            before = best = self._mark(plain)
            for rarity in _RARITIES:
                lines = self._translate(offered := with_entries(rarity))
                if sum(map(ne, lines, plain)) < _FEWEST_CHANGED:
                    continue
                mark = self._mark(lines)
                if mark.chrf >= before.chrf and mark.score >= best.score:
                    chosen, best, marks = offered, mark, (before, mark)
                elif rarity == _RARITIES[0]:
                    chosen = aids
        direction = self._config.each_direction[0]
        messages.dictionary_use(direction, len(chosen.words.entries), marks)
        return chosen

    def _translate(self, aids: Aids) -> list[str]:
        if (is_led := bool(aids.memory)) not in self._pipelines:
            self._pipelines[is_led] = Pipeline(self._config, self._engine, aids=aids)
        pipeline = self._pipelines[is_led].with_words(aids.words)
        return pipeline.translate_to_strings(self._sources, DEFAULT_BEAM)

    def _mark(self, lines: list[str]) -> Mark:
        counts = self._scorer.count(lines)
        return Mark(*(self._scorer.value(name, counts[name].sum(0)) for name in ("bleu", "chrf")))


def _starts_in(text: str, spelling: Spelling) -> list[str]:
    return word_starts(read_text(text, spelling))


def _occurrences(
    dictionary: list[Pair], starts: Counter[str], config: ModelConfig
) -> dict[Pair, int]:
    """Return each headword's first entry, with how often the corpus has its rarest word."""
    language = config.source_language and base_language(config.source_language)
    counts: Counter[str] = Counter()
    for start, count in starts.items():  # a short word's plural has another start
        counts.update(dict.fromkeys(noun_keys(start, language), count))
    occurrences: dict[str, tuple[Pair, int]] = {}
    spelling = config.chosen_spellings.source
    for entry in dictionary:
        own = _starts_in(entry[0], spelling)
        rarest = min((counts[noun_key(start, language)] for start in own), default=0)
        occurrences.setdefault(entry[0], (entry, rarest))
    return dict(occurrences.values())


def _share_a_script(pairs: list[Pair]) -> bool:
    """Into another script, a new word is better spelled out by the model than copied."""
    letters = (filter(str.isalpha, "".join(side)) for side in zip(*pairs[::20], strict=True))
    source, target = (Counter(map(script_of_letter, side)).most_common(1) for side in letters)
    return bool(source and target) and source[0][0] == target[0][0]
