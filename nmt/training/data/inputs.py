"""Read the inputs of `train` within its time budget, and record digests that identify them."""

import hashlib
import json
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from nmt.corpus.directions import DirectionReader
from nmt.corpus.reading import CorpusFiles, documents_beside
from nmt.errors import NmtError, UsageError, explained
from nmt.formats.catalogues.names import is_keyed
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.pairs import CorpusOptions, MarkedPair, Pair
from nmt.store.config import RESTORE, TOKENIZER, Direction
from nmt.store.families.pretrained.vocabulary import require_libraries
from nmt.store.finding import open_model
from nmt.store.folder import ModelFolder
from nmt.system.files import file_signature
from nmt.text.normalisation import normalise_target, tidy
from nmt.text.spelling import Spelling
from nmt.tokenization.joint import JointTokenizer
from nmt.training.data.dictionaries import Dictionary, dictionaries_in
from nmt.training.data.languages import adopt_codes
from nmt.training.data.monolingual import MonoFile, sampled_lines
from nmt.training.data.presentation import message_pairs
from nmt.training.plan.budget import Clock, duration
from nmt.training.plan.methods import ADAPTERS, FINE_TUNING, FROM_SCRATCH, Method
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.settings import Overrides, Plan

log = logging.getLogger(__name__)

_CLOCK_EVERY = 2000  # pairs
_SAMPLE = 3000  # pairs of each direction, that a dictionary is compared with


Item = TypeVar("Item")


@dataclass(frozen=True)
class InputsRecord:
    """What a run was given, so that a later command can be recognised as the same."""

    identity: dict[str, Any]  # the options, and digests of the text, by the names users know
    signature: str | None = None  # while this is unchanged, the files need not be read again


@dataclass(frozen=True)
class LanguagesAndDev:
    """The languages and the dev set of the pairs in one direction."""

    source: str | None
    target: str | None
    dev: list[Pair]  # normalised sources, with the references as they were written


@dataclass(frozen=True)
class LoadedText:
    corpora: list[LanguagesAndDev]
    mono: list[tuple[MonoFile, list[str]]]
    dictionaries: list[Dictionary]
    record: InputsRecord
    has_messages: bool  # some pairs came from catalogues or documents
    spellings: dict[str, Spelling] = field(default_factory=dict)  # once its text is written in them


class TrainingInputs:
    """The base model, the tokenizer and the text that the options name."""

    def __init__(self, options: TrainingOptions, clock: Clock) -> None:
        self.options, self._clock = options, clock
        self.base = open_model(options.base) if options.base else None
        self.method = _choose_method(self.base, options.overrides)
        longest = int(options.overrides.get("max_length", Plan.max_length))
        self.max_length = self.base.limit_length(longest) if self.base else longest
        self.tokenizer = self._given_tokenizer()
        self.mono_files = [MonoFile.of(given) for given in options.mono]
        self._other_files = [*(file.path for file in self.mono_files), *options.dictionaries]
        CorpusFiles([], self._other_files).require_files()
        self.signature = self._signature()

    @cached_property
    def option_identity(self) -> dict[str, Any]:
        """Found only when it is needed, since that downloads a base model from the hub."""
        options = self.options
        return {
            "--size": options.size,
            "--seed": options.seed,
            "--set": options.overrides,
            "--both-ways": options.both_ways or None,
            "-m": self._base_digest(),
            "--tokenizer": self.tokenizer and hashlib.sha256(self.tokenizer.serialised).hexdigest(),
        }

    def read(
        self, take_pairs: Callable[[int, Iterator[Pair]], object], aligns: bool = True
    ) -> LoadedText:
        """Give `take_pairs` each file's normalised pairs, with the index of their direction.

        `aligns` is as in `CorpusOptions`.
        """
        options = self.options
        corpus_digest, dev_digest, mono_digest = (hashlib.sha256() for _ in range(3))
        reading = CorpusOptions(options.source_language, None, options.encoding, aligns=aligns)
        samples: defaultdict[int, list[Pair]] = defaultdict(list)
        has_messages = False

        def pairs_of(message: MarkedPair) -> Iterator[Pair]:
            nonlocal has_messages
            has_messages = True
            return message_pairs(message)

        reader = DirectionReader(replace(reading, pairs_of=pairs_of), options.target_languages)
        for index, pairs in reader.read(options.corpus):
            normalised = (pair for pair, _ in self._pairs(pairs, corpus_digest.update))
            samples[index] += (first := [*islice(normalised, _SAMPLE - len(samples[index]))])
            take_pairs(index, chain(first, normalised))
        # A dev set follows the direction that the corpus has turned out to have.
        dev: list[list[Pair]] = [[] for _ in reader.directions]
        for index, pairs in reader.read_dev(options.dev, options.both_ways):
            dev[index] += self._dev(self._pairs(pairs, dev_digest.update))
        if options.both_ways:  # the same files may have been given for both
            dev = [list(dict.fromkeys(pairs)) for pairs in dev]
        mono = [(file, self._mono(file, mono_digest.update, aligns)) for file in self.mono_files]
        directions = [*map(self._direction_of, reader.directions)]
        if self.base:
            directions = adopt_codes(directions, self.base.config)
        sampled = [(direction, samples[index]) for index, direction in enumerate(directions)]
        dictionaries = [
            dictionary
            for path in options.dictionaries
            for dictionary in dictionaries_in(path, sampled, options.encoding)
        ]
        entries = json.dumps([each.entries for each in dictionaries]).encode()
        digests = {
            "corpus": corpus_digest.hexdigest(),
            "dev set": dev_digest.hexdigest(),
            "--mono": mono_digest.hexdigest() if mono else None,
            "--dictionary": hashlib.sha256(entries).hexdigest() if dictionaries else None,
        }
        corpora = [
            LanguagesAndDev(direction.source, direction.target, pairs)
            for direction, pairs in zip(directions, dev, strict=True)
        ]
        record = InputsRecord(self.option_identity | digests, self.signature)
        return LoadedText(corpora, mono, dictionaries, record, has_messages)

    def _direction_of(self, found: CorpusOptions) -> Direction:
        """A side whose language is not named has the base's, if the base has only one there."""
        if (base := self.base) is None:
            return Direction(found.source_language, found.target_language)

        def language(named: str | None, known: list[str], option: str) -> str | None:
            if named or len(known) == 1:
                return named or known[0]
            if base.NEEDS_LANGUAGES:
                raise UsageError(f"The corpus does not name its languages. Give {option}.")
            return None

        return Direction(
            language(found.source_language, base.config.source_languages, "--from"),
            language(found.target_language, base.config.target_languages, "--to"),
        )

    def timed(self, items: Iterable[Item]) -> Iterator[Item]:
        """Pass `items` on, and stop the run if its time is up before they end."""
        for count, item in enumerate(items):
            if count % _CLOCK_EVERY == 0:
                self.require_time()
            yield item

    def require_time(self) -> None:
        budget, seconds = self.options.budget, self._clock.read()
        if budget and budget.unit == "seconds" and seconds >= budget.amount:
            raise NmtError(
                f"--time {budget} is too short: it ran out while the corpus was being read and "
                f"tokenised. Give a good deal more, such as {duration(max(60, 10 * seconds))}."
            )

    def _pairs(
        self, pairs: Iterable[Pair], add_to_digest: Callable[[bytes], None]
    ) -> Iterator[tuple[Pair, str]]:
        """Yield each pair normalised, with its target as it was written."""
        for source, target in self.timed(pairs):
            pair = tidy(source), tidy(target)
            add_to_digest(f"{pair[0]}\t{pair[1]}\n".encode())
            # The digest is stored with the run, so it must not depend on how we normalise.
            yield (tidy(normalise_target(pair[0])), tidy(normalise_target(pair[1]))), target

    def _mono(
        self, file: MonoFile, add_to_digest: Callable[[bytes], None], aligns: bool
    ) -> list[str]:
        read = file.lines(self.options.encoding, aligns)
        lines = sampled_lines(self.timed(read), file.path)
        add_to_digest("\n".join([*lines, ""]).encode())
        return lines

    def _dev(self, pairs: Iterable[tuple[Pair, str]]) -> list[Pair]:
        files = self.options.dev
        dev = [(pair[0], written.replace("\n", " ")) for pair, written in pairs if all(pair)]
        if files.files and not dev:
            raise NmtError(f"{files}: every pair is empty on a side. Give another dev set.")
        if not all(unicodedata.is_normalized("NFC", reference) for _, reference in dev):
            log.warning(
                f"{files}: some references have decomposed accents, which the model will not "
                "write, so dev scores will be lower. Convert the file to NFC."
            )
        return dev

    def _signature(self) -> str | None:
        """Return a hash that changes when a file, or how it is read, does; or None if unknown."""
        options = self.options
        named = [*options.corpus.files, *options.dev.files, *self._other_files]
        paths = [file for path in named for file in files_in(path)]
        for target in options.target_languages or [""]:
            asked = CorpusOptions(options.source_language, target)
            for path in options.corpus.corpora + options.dev.corpora:
                paths += documents_beside(path, asked)
        # An app's file that is named alone is paired with another, which is not among these.
        alone = (f for path in options.corpus.corpora + options.dev.corpora for f in files_in(path))
        if not all(path.is_file() for path in paths) or any(map(is_keyed, alone)):
            return None
        reading = options.source_language, options.target_languages, options.encoding
        files = options.corpus, options.dev, options.mono, list(map(file_signature, paths))
        return hashlib.sha256(ascii((reading, files)).encode()).hexdigest()

    def _base_digest(self) -> str | None:
        if self.base is None:
            return None
        digest = hashlib.sha256()
        for path in self.base.weight_files():
            with explained(f"read {path}", RESTORE), path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def _given_tokenizer(self) -> JointTokenizer | None:
        if (path := self.options.tokenizer) is None:
            return None
        advice = "Give --tokenizer a SentencePiece .model file, or leave it out."
        tokenizer = JointTokenizer.load(path / TOKENIZER if path.is_dir() else path, advice)
        if not tokenizer.has_bytes:
            log.warning(
                f"{path} has no byte fallback, so characters that it lacks will be lost. "
                "Leave out --tokenizer to keep them."
            )
        return tokenizer


def _choose_method(base: ModelFolder | None, overrides: Overrides) -> Method:
    """Return how this base is trained, and refuse any setting that does not suit that."""
    if not (base and base.in_transformers):
        if overrides.get("adapter_rank"):
            raise UsageError("--set adapter_rank is only for fine-tuning a pretrained model.")
        return FINE_TUNING if base else FROM_SCRATCH
    if overrides.get("adapter_rank") == 0:
        raise UsageError("--set adapter_rank=0: a pretrained model needs a rank of 1 or more.")
    if overrides.get("storage") == "fp16":
        raise UsageError("--set storage=fp16 is not for a pretrained model, which stays in fp32.")
    require_libraries("transformers")
    return ADAPTERS
