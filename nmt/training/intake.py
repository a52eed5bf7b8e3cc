"""Read what the user gave `train`, on the clock, and note what identifies it."""

import hashlib
import logging
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from nmt.config import RESTORE, TOKENIZER
from nmt.errors import NmtError, explained
from nmt.files import change_mark
from nmt.finding import find_model
from nmt.formats.corpus import Sources
from nmt.formats.pairs import Pair, Reading
from nmt.interop.marian_config import weights_file
from nmt.text.lines import tidy
from nmt.text.tokenizer import JointTokenizer
from nmt.training.budget import Clock, duration
from nmt.training.options import Options

log = logging.getLogger(__name__)

_CLOCK_EVERY = 2000  # pairs


class Intake:
    """`identity` gains the digests of the corpus and of the dev set as they are read."""

    def __init__(self, options: Options, clock: Clock) -> None:
        self.options, self._clock = options, clock
        self.reading = Reading(options.source_language, options.target_language, options.encoding)
        self.base = options.base and find_model(options.base)
        self.tokenizer = self._given_tokenizer()
        self.stamp = self._stamp()
        self.identity: dict[str, Any] = {
            "--size": options.size,
            "--seed": options.seed,
            "--set": options.overrides,
            "-m": self._base_digest(),
            "--tokenizer": self.tokenizer and hashlib.sha256(self.tokenizer.serialised).hexdigest(),
        }

    def corpus(self) -> Iterator[Pair]:
        """Tidy pairs."""
        return (pair for pair, _ in self._read(self.options.corpus, self.reading, "corpus"))

    def dev(self) -> list[Pair]:
        """Tidy sources with raw references. Call it after `corpus`, whose direction it follows."""
        files = self.options.dev
        pairs = self._read(files, replace(self.reading), "dev set")
        dev = [(pair[0], written.replace("\n", " ")) for pair, written in pairs if all(pair)]
        if files.files and not dev:
            raise NmtError(f"{files}: every pair is empty on a side. Give another dev set.")
        if not all(unicodedata.is_normalized("NFC", reference) for _, reference in dev):
            log.warning(
                f"{files}: some references have decomposed accents, which the model will not "
                "write, so dev scores will be lower. Convert the file to NFC."
            )
        return dev

    def timed(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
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

    def _read(self, files: Sources, reading: Reading, key: str) -> Iterator[tuple[Pair, str]]:
        digest = hashlib.sha256()
        for source, target in self.timed(files.read(reading)):
            pair = tidy(source), tidy(target)
            digest.update(f"{pair[0]}\t{pair[1]}\n".encode())
            yield pair, target
        self.identity[key] = digest.hexdigest()

    def _stamp(self) -> str | None:
        """Changes when a file, or the way of reading it, does. None if one is a pipe."""
        options = self.options
        paths = options.corpus.files + options.dev.files
        if not all(path.is_file() for path in paths):
            return None
        marks = list(map(change_mark, paths))
        return hashlib.sha256(
            ascii((options.corpus, options.dev, self.reading, marks)).encode()
        ).hexdigest()

    def _base_digest(self) -> str | None:
        if self.base is None:
            return None
        path = weights_file(self.base)
        with explained(f"read {path}", RESTORE), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _given_tokenizer(self) -> JointTokenizer | None:
        if (path := self.options.tokenizer) is None:
            return None
        mend = "Give --tokenizer a SentencePiece .model file, or leave it out."
        tokenizer = JointTokenizer.load(path / TOKENIZER if path.is_dir() else path, mend)
        if not tokenizer.has_bytes:
            log.warning(
                f"{path} has no byte fallback, so characters that it lacks will be lost. "
                "Leave out --tokenizer to keep them."
            )
        return tokenizer
