"""Read the inputs of `train` within its time budget, and record digests that identify them."""

import hashlib
import logging
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from nmt.errors import NmtError, explained
from nmt.formats.corpora.corpus import CorpusFiles
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.pairs import CorpusOptions, Pair
from nmt.store.config import RESTORE, TOKENIZER
from nmt.store.finding import open_model
from nmt.system.files import file_signature
from nmt.text.normalisation import as_source, as_target, tidy
from nmt.tokenization.joint import JointTokenizer
from nmt.training.data.presentation import message_pairs
from nmt.training.plan.budget import Clock, duration
from nmt.training.plan.options import TrainingOptions

log = logging.getLogger(__name__)

_CLOCK_EVERY = 2000  # pairs


Taken = TypeVar("Taken")


@dataclass(frozen=True)
class InputsRecord:
    """What a run was given, so that a later command can be recognised as the same."""

    identity: dict[str, Any]  # the options, and digests of the text, by the names users know
    signature: str | None = None  # while this is unchanged, the files need not be read again


@dataclass(frozen=True)
class TextRead:
    """The dev set, the languages and the digests found by reading the corpus and the dev set."""

    dev: list[Pair]  # normalised sources, with the references as they were written
    source_language: str | None
    target_language: str | None
    record: InputsRecord


class TrainingInputs:
    """The base model, the tokenizer and the text that the options name."""

    def __init__(self, options: TrainingOptions, clock: Clock) -> None:
        self.options, self._clock = options, clock
        self.base = open_model(options.base) if options.base else None
        self.tokenizer = self._given_tokenizer()
        self.signature = self._signature()

    @cached_property
    def option_identity(self) -> dict[str, Any]:
        """Found only when it is needed, since that downloads a base model from the hub."""
        options = self.options
        return {
            "--size": options.size,
            "--seed": options.seed,
            "--set": options.overrides,
            "-m": self._base_digest(),
            "--tokenizer": self.tokenizer and hashlib.sha256(self.tokenizer.serialised).hexdigest(),
        }

    def read(self, take_corpus: Callable[[Iterator[Pair]], Taken]) -> tuple[Taken, TextRead]:
        """Stream the corpus's normalised pairs through `take_corpus`, and read the dev set."""
        options, corpus_digest, dev_digest = self.options, hashlib.sha256(), hashlib.sha256()
        reading = CorpusOptions(
            options.source_language,
            options.target_language,
            options.encoding,
            pairs_of=message_pairs,
        )
        corpus = self._pairs(options.corpus, reading, corpus_digest.update)
        taken = take_corpus(pair for pair, _ in corpus)
        # The dev set follows the direction that the corpus has turned out to have.
        dev = self._dev(
            self._pairs(options.dev, replace(reading, first_target=None), dev_digest.update)
        )
        digests = {"corpus": corpus_digest.hexdigest(), "dev set": dev_digest.hexdigest()}
        record = InputsRecord(self.option_identity | digests, self.signature)
        return taken, TextRead(dev, reading.source_language, reading.target_language, record)

    def timed(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Pass `pairs` on, and stop the run if its time is up before they end."""
        for count, pair in enumerate(pairs):
            if count % _CLOCK_EVERY == 0:
                self.require_time()
            yield pair

    def require_time(self) -> None:
        budget, seconds = self.options.budget, self._clock.read()
        if budget and budget.unit == "seconds" and seconds >= budget.amount:
            raise NmtError(
                f"--time {budget} is too short: it ran out while the corpus was being read and "
                f"tokenised. Give a good deal more, such as {duration(max(60, 10 * seconds))}."
            )

    def _pairs(
        self, files: CorpusFiles, reading: CorpusOptions, add_to_digest: Callable[[bytes], None]
    ) -> Iterator[tuple[Pair, str]]:
        """Yield each pair normalised, with its target as it was written."""
        for source, target in self.timed(files.read(reading)):
            pair = tidy(source), tidy(target)
            add_to_digest(f"{pair[0]}\t{pair[1]}\n".encode())
            # After the digest, by which the runs of earlier releases are recognised too.
            yield (tidy(as_source(pair[0])), tidy(as_target(pair[1]))), target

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
        """Return a hash that changes when a file, or how it is read, does. None for a pipe."""
        options = self.options
        paths = [
            file for path in options.corpus.files + options.dev.files for file in files_in(path)
        ]
        if not all(path.is_file() for path in paths):
            return None
        reading = options.source_language, options.target_language, options.encoding
        files = options.corpus, options.dev, list(map(file_signature, paths))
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
