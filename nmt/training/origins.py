"""What a run starts from: random weights, one of our own kind of model, or a pretrained model."""

import logging
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import torch

from nmt.engines.engine import Engine, engine_for
from nmt.engines.pytorch.engine import TorchEngine
from nmt.errors import UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.model.transformer import Transformer
from nmt.store.config import Decoding, ModelConfig
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.store.tokenizer_files import write_tokenizer
from nmt.text.languages import closest_language
from nmt.tokenization.joint import learn_vocabulary
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training import messages
from nmt.training.data.cleaning import Corpus
from nmt.training.data.dataset import Dataset
from nmt.training.data.inputs import TextRead, TrainingInputs
from nmt.training.data.presentation import with_stand_ins
from nmt.training.fine_tuning import with_grown_vocabulary
from nmt.training.plan.planner import Workload, choose_architecture
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import Run, TransformerRun
from nmt.training.run.state import RunState

log = logging.getLogger(__name__)

_SAMPLE_BYTES_PER_PIECE = 500  # on each side, for learning the vocabulary


class Origin(ABC):
    """Creating one writes the run's tokenizer into its folder."""

    config: ModelConfig  # with the corpus's languages
    tokenizer: Tokenizer
    base: ModelConfig | None = None  # what the folder's config is for as long as the base is kept

    def present(self, pair: Pair) -> Pair:
        """Return a pair as the model is to see it. Augmentation deals with our own symbols."""
        return pair if self.tokenizer.placeholders or not self.base else with_stand_ins(pair)

    def base_engine(self) -> Engine | None:
        """Return an engine for the base model, if it already has the corpus's direction."""
        return None

    def engine_from_english(self) -> Engine | None:
        """Return an engine from English into the corpus's source language, if the base has one."""
        return None

    @abstractmethod
    def first_run(self, state: RunState, dataset: Dataset) -> Run[Any]: ...


def choose_origin(
    inputs: TrainingInputs, corpus: Corpus, text: TextRead, work: Workload, folder: RunFolder
) -> Origin:
    if isinstance(inputs.base, PretrainedFolder):
        return _Pretrained(inputs.base, inputs.options.seed, corpus, text, folder)
    if inputs.base:
        return _OwnKind(inputs.base, corpus, text, folder)
    return _Scratch(inputs, corpus, text, work, folder)


class _Scratch(Origin):
    def __init__(
        self,
        inputs: TrainingInputs,
        corpus: Corpus,
        text: TextRead,
        work: Workload,
        folder: RunFolder,
    ) -> None:
        options = inputs.options
        self._folder, self._seed = folder, options.seed
        shape = choose_architecture(work, options.size, options.overrides)
        self.tokenizer = inputs.tokenizer or self._learn(corpus, shape.vocabulary)
        self.config = ModelConfig(
            replace(shape, vocabulary=self.tokenizer.size),
            [text.source_language] if text.source_language else [],
            [text.target_language] if text.target_language else [],
            decoding=Decoding(max_source_length=32),
        )
        write_tokenizer(folder.run, self.tokenizer, self.config.tokenizer)

    def _learn(self, corpus: Corpus, size: int) -> Tokenizer:
        sample = corpus.sample(_SAMPLE_BYTES_PER_PIECE * max(size, 1000), self._seed)
        tokenizer = learn_vocabulary((side for pair in sample for side in pair), size)
        messages.vocabulary(size, tokenizer.size)
        return tokenizer

    def first_run(self, state: RunState, dataset: Dataset) -> TransformerRun:
        model = Transformer(self.config.architecture).initialise(self._seed)
        return TransformerRun(self._folder, state, model)


class _OwnKind(Origin):
    """A model that nmt trained, or an OPUS-MT one."""

    def __init__(
        self, base: ModelFolder, corpus: Corpus, text: TextRead, folder: RunFolder
    ) -> None:
        grown = with_grown_vocabulary(base.load(), corpus, text.target_language)
        self.base, self.tokenizer = grown.config, grown.tokenizer
        self._model, self._folder = grown.model, folder
        source, target = text.source_language, text.target_language
        known = self.base.source_languages, self.base.target_languages
        self._has_direction = all(
            not (code and codes) or closest_language(code, codes)
            for code, codes in zip((source, target), known, strict=True)
        )
        if not self._has_direction:
            log.warning(
                f"The base model translates {messages.direction(*known)}, but this corpus goes "
                f"from {source} to {target}. If that is not meant, stop, and give --from and --to."
            )
        self.config = replace(
            self.base,
            source_languages=[source] if source else known[0],
            target_languages=[target] if target else known[1],
        )
        write_tokenizer(folder.run, self.tokenizer, self.config.tokenizer)

    def base_engine(self) -> Engine | None:
        return engine_for(self._model, self.tokenizer) if self._has_direction else None

    def first_run(self, state: RunState, dataset: Dataset) -> TransformerRun:
        run = TransformerRun(self._folder, state, self._model)
        run.write_base_layers()
        return run


class _Pretrained(Origin):
    def __init__(
        self, base: PretrainedFolder, seed: int, corpus: Corpus, text: TextRead, folder: RunFolder
    ) -> None:
        from nmt.training.pretrained import write_grown_base  # which imports transformers

        source = text.source_language or _only(base.config.source_languages, "--from")
        target = text.target_language or _only(base.config.target_languages, "--to")
        self._grown = write_grown_base(base, corpus, source, target, folder.frozen)
        self.base = self.config = replace(self._grown.folder.config, decoding=base.config.decoding)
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
        folder, source = self._grown.folder, self.config.source_language
        config = replace(self.config, source_languages=["en"], target_languages=[str(source)])
        reverse = replace(folder, config=config)
        if not (folder.family.tags_both_sides and reverse.direction.source_tag):
            return None
        tokenizer = reverse.load_tokenizer()
        return TorchEngine(self._model.with_forced(tokenizer.forced), tokenizer)

    def first_run(self, state: RunState, dataset: Dataset) -> Run[Any]:
        from nmt.training.run.adapter_run import AdapterRun
        from nmt.training.step.adapters import AdaptedModel

        grown = self._grown
        pieces = {*grown.new_rows, *dataset.distinct_tokens(), *self.tokenizer.forced}
        ids = torch.tensor(sorted(pieces), dtype=torch.long)
        model = AdaptedModel(self._model, state.plan.adapter_rank, ids)
        return AdapterRun(self._folder, state, model.initialise(self._seed, grown.new_rows))


def _only(languages: list[str], option: str) -> str:
    if len(languages) != 1:
        raise UsageError(f"The corpus does not name its languages. Give {option}.")
    return languages[0]
