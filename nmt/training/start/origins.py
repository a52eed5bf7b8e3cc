"""What a run starts from: random weights, one of our own kind of model, or a pretrained model."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import torch

from nmt.engines.engine import engine_for
from nmt.engines.interface import Engine
from nmt.engines.pytorch.engine import TorchEngine
from nmt.errors import UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.model.transformer import Transformer
from nmt.store.config import Decoding, Direction, ModelConfig
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.store.tokenizer_files import write_tokenizer
from nmt.text.languages import closest_language, same_language
from nmt.tokenization.joint import JointTokenizer, learn_vocabulary
from nmt.tokenization.tags import tag_languages
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.directions import DirectionCorpus, with_plain_source
from nmt.training.data.inputs import LanguagesAndDev, TrainingInputs
from nmt.training.data.mixture import Mixture
from nmt.training.data.presentation import with_stand_ins
from nmt.training.plan.planner import Workload, choose_architecture
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import Run, TransformerRun
from nmt.training.run.state import RunState
from nmt.training.start.fine_tuning import with_grown_vocabulary

log = logging.getLogger(__name__)

_SAMPLE_BYTES_PER_PIECE = 500  # on each side, for learning the vocabulary


@dataclass(frozen=True)
class VocabularyText:
    """All that a run's vocabulary must serve."""

    directions: list[DirectionCorpus]
    reverses: list[DirectionCorpus]  # which are learned only in order to back-translate
    mono: list[str]

    @property
    def every_direction(self) -> list[DirectionCorpus]:
        return [*self.directions, *self.reverses]


class StartingModel(ABC):
    """Creating one writes the run's tokenizer into its folder."""

    config: ModelConfig  # with the run's directions
    tokenizer: Tokenizer  # set to the first of them
    base: ModelConfig | None = None  # what the folder's config is for as long as the base is kept

    def present(self, pair: Pair) -> Pair:
        """Return a pair as the model is to see it. Augmentation deals with our own symbols."""
        return pair if self.tokenizer.placeholders or not self.base else with_stand_ins(pair)

    def base_engine(self) -> Engine | None:
        """Return an engine for the base model, if it already has the run's first direction."""
        return None

    def engine_from_english(self) -> Engine | None:
        """Return an engine from English into the corpus's source language, if the base has one."""
        return None

    @abstractmethod
    def first_run(self, state: RunState, mixture: Mixture) -> Run[Any]: ...


def choose_origin(
    inputs: TrainingInputs, text: VocabularyText, work: Workload, folder: RunFolder
) -> StartingModel:
    if isinstance(inputs.base, PretrainedFolder):
        return _Pretrained(inputs.base, inputs.options.seed, text, folder)
    if inputs.base:
        return _OurTransformerBase(inputs.base, text, folder)
    return _Scratch(inputs, text, work, folder)


class _Scratch(StartingModel):
    def __init__(
        self, inputs: TrainingInputs, text: VocabularyText, work: Workload, folder: RunFolder
    ) -> None:
        options = inputs.options
        self._folder, self._seed = folder, options.seed
        shape = choose_architecture(work, options.size, options.overrides)
        tokenizer = inputs.tokenizer or self._learn(text, shape.vocabulary)
        # A model with one target language needs no tag for it.
        targets = _targets(text.directions)
        tagged = [*targets] if len(targets) > 1 else []
        tagged += [code for code in _targets(text.reverses) if code not in targets]
        tokenizer = tokenizer.with_tags(dict.fromkeys([*tagged, *_varieties(text)]))
        blank = ModelConfig(replace(shape, vocabulary=tokenizer.size), [], [])
        decoding = Decoding(max_source_length=32)
        self.config = blank.with_directions(
            [replace(each.direction, decoding=decoding) for each in text.directions]
        )
        self.tokenizer = tokenizer.into(self.config.target_language)
        write_tokenizer(folder.run, tokenizer, self.config.tokenizer)

    def _learn(self, text: VocabularyText, size: int) -> JointTokenizer:
        corpora = list(dict.fromkeys(c for each in text.directions for c in each.corpora))
        room = _SAMPLE_BYTES_PER_PIECE * max(size, 1000) / len(corpora)
        samples = (corpus.sample(room, self._seed) for corpus in corpora)
        lines = [side for pairs in samples for pair in pairs for side in with_plain_source(pair)]
        # No more of it, or the target language would take most of the pieces.
        tokenizer = learn_vocabulary([*lines, *text.mono[: len(lines) // 4]], size)
        messages.vocabulary(size, tokenizer.size)
        return tokenizer

    def first_run(self, state: RunState, mixture: Mixture) -> TransformerRun:
        model = Transformer(self.config.architecture).initialise(self._seed)
        return TransformerRun(self._folder, state, model)


class _OurTransformerBase(StartingModel):
    """A model that nmt trained, or an OPUS-MT one."""

    def __init__(self, base: ModelFolder, text: VocabularyText, folder: RunFolder) -> None:
        known, loaded = base.config, base.load()
        if len(known.target_languages) > 1 and not text.directions[0].target:
            raise UsageError("The base model has several target languages. Name yours with --to.")
        tagged = _new_tags(known, loaded.tokenizer, _targets(text.every_direction))
        tagged = list(dict.fromkeys([*tagged, *_varieties(text)]))
        grown = with_grown_vocabulary(loaded, text.every_direction, tagged)
        self.base, self._model, self._folder = grown.config, grown.model, folder
        self._has_direction = _has(known, text.directions[0].direction)
        if not any(_has(known, each.direction) for each in text.directions):
            languages = known.source_languages, known.target_languages
            log.warning(
                f"The base model translates {messages.direction(*languages)}, but this corpus "
                f"goes from {text.directions[0].direction}. If that is not meant, stop, and give "
                "--from and --to."
            )
        self.config = self.base.with_directions(_with_decoding(text.directions, known))
        write_tokenizer(folder.run, grown.tokenizer, self.config.tokenizer)
        self.tokenizer = folder.read_tokenizer(self.config)

    def base_engine(self) -> Engine | None:
        return engine_for(self._model, self.tokenizer) if self._has_direction else None

    def first_run(self, state: RunState, mixture: Mixture) -> TransformerRun:
        run = TransformerRun(self._folder, state, self._model)
        run.write_base_layers()
        return run


class _Pretrained(StartingModel):
    def __init__(
        self, base: PretrainedFolder, seed: int, text: VocabularyText, folder: RunFolder
    ) -> None:
        from nmt.training.start.pretrained import write_grown_base  # which imports transformers

        codes = [(str(each.source), str(each.target)) for each in text.every_direction]
        self._grown = write_grown_base(base, chain(*text.directions), codes, folder.frozen)
        directions = _with_decoding(text.directions, base.config)
        self.base = self.config = self._grown.folder.config.with_directions(directions)
        self.tokenizer = self._grown.folder.load_tokenizer()
        self._model, self._folder, self._seed = self._grown.folder.load_pretrained(), folder, seed
        self._known_characters: set[str] = set()

    def present(self, pair: Pair) -> Pair:
        # Few pairs have a character that the model lacks, and only those need the slow search.
        unseen = {*pair[0], *pair[1]} - self._known_characters
        self._known_characters |= {each for each in unseen if self.tokenizer.knows(each * 2)}
        all_known = unseen <= self._known_characters
        return with_stand_ins(pair, None if all_known else self.tokenizer.knows)

    def base_engine(self) -> Engine | None:
        is_new = self._grown.has_new_language
        return None if is_new else TorchEngine(self._model, self.tokenizer)

    def engine_from_english(self) -> Engine | None:
        folder = self._grown.folder
        reverse = folder.in_direction(Direction("en", self.config.source_language))
        if not (folder.family.tags_both_sides and reverse.direction.source_tag):
            return None
        return engine_for(self._model, reverse.load_tokenizer())

    def first_run(self, state: RunState, mixture: Mixture) -> Run[Any]:
        from nmt.training.run.adapter_run import AdapterRun
        from nmt.training.step.adapters import AdaptedModel

        grown, pieces = self._grown, {*self._grown.new_rows}
        for part in mixture.parts:
            pieces.update(part.dataset.distinct_tokens(), part.tokenizer.forced)
        ids = torch.tensor(sorted(pieces), dtype=torch.long)
        model = AdaptedModel(self._model, state.plan.adapter_rank, ids)
        return AdapterRun(self._folder, state, model.initialise(self._seed, grown.new_rows))


def with_languages_of_base(read: LanguagesAndDev, base: ModelFolder | None) -> LanguagesAndDev:
    """A corpus that names no languages has its base model's. A pretrained model must know them."""
    if base is None:
        return read
    codes = []
    for code, known, option in (
        (read.source, base.config.source_languages, "--from"),
        (read.target, base.config.target_languages, "--to"),
    ):
        if not (code or len(known) == 1 or base.IS_OUR_TRANSFORMER):
            raise UsageError(f"The corpus does not name its languages. Give {option}.")
        codes.append(code or (known[0] if len(known) == 1 else None))
    return replace(read, source=codes[0], target=codes[1])


def _targets(directions: Sequence[DirectionCorpus]) -> list[str]:
    return list(dict.fromkeys(each.target for each in directions if each.target))


def _varieties(text: VocabularyText) -> list[str]:
    """Return targets such as pt-BR beside pt-PT. Each needs a tag, or it takes the other's."""
    targets = _targets(text.every_direction)
    return [code for code in targets if sum(same_language(code, other) for other in targets) > 1]


def _new_tags(base: ModelConfig, tokenizer: Tokenizer, targets: list[str]) -> list[str]:
    """Return the target languages that need a tag. The base's own goes on without, if it did."""
    tagged = tag_languages(tokenizer.source_pieces)
    if not tagged and len(targets) <= 1:
        return []
    known = [*tagged, *base.target_languages]
    return [code for code in targets if not closest_language(code, known)]


def _has(base: ModelConfig, direction: Direction) -> bool:
    if base.directions:
        return bool(base.matching_directions(direction.source, direction.target))
    sides = (direction.source, base.source_languages), (direction.target, base.target_languages)
    return all(not (code and codes) or closest_language(code, codes) for code, codes in sides)


def _with_decoding(directions: Sequence[DirectionCorpus], base: ModelConfig) -> list[Direction]:
    """Start each direction with the base's decoding, but for a confidence that no longer holds."""
    started = []
    for each in directions:
        alike = base.matching_directions(each.source, each.target) or base.each_direction
        decoding = replace(alike[0].decoding, confidence=None)
        started.append(replace(each.direction, decoding=decoding))
    return started
