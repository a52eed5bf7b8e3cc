"""Bring the output folder to a saved run that can go on: start one, or check the one there."""

import hashlib
import logging
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nmt.checkpoint import Checkpoint, load_checkpoint
from nmt.config import TOKENIZER, Decoding, ModelConfig, find_model
from nmt.errors import NmtError, explained
from nmt.files import write_whole
from nmt.formats.corpus import Sources
from nmt.formats.pairs import Pair, Reading
from nmt.model.transformer import Transformer
from nmt.text.languages import same_language
from nmt.text.lines import tidy
from nmt.text.tokenizer import JointTokenizer
from nmt.text.vocabulary import learn_vocabulary
from nmt.training import describe
from nmt.training.budget import Budget, Clock, duration
from nmt.training.corpus import Corpus
from nmt.training.dataset import Dataset, write_dataset
from nmt.training.folder import RunFolder
from nmt.training.options import Options
from nmt.training.planner import (
    BYTES_PER_TOKEN,
    MAX_LENGTH,
    Machine,
    Workload,
    choose_architecture,
    choose_plan,
    default_budget,
)
from nmt.training.state import Best, RunState, Schedule, read_state

log = logging.getLogger(__name__)

_SAMPLE_BYTES_PER_PIECE = 500  # on each side; more changes the vocabulary very little
_CLOCK_EVERY = 2000  # pairs


class Preparation:
    """Reads the user's data once, and decides what the run will do with it."""

    def __init__(self, options: Options, folder: RunFolder, machine: Machine, clock: Clock) -> None:
        self._options, self._folder, self._machine, self._clock = options, folder, machine, clock
        self._reading = Reading(options.source_language, options.target_language, options.encoding)
        self._identity: dict[str, Any] = {
            "--size": options.size,
            "--seed": options.seed,
            "--set": options.overrides,
            "-m": options.base and options.base.resolve().name,
            "--tokenizer": options.tokenizer and _digest(self._given_tokenizer().serialised),
        }

    def resume(self) -> RunState | None:
        """The saved state under the new budget; or None if it has no training to lose.

        Any other command than the one that began the run is refused.
        """
        state, output = read_state(self._folder.state), self._options.output
        if not state.steps and any(
            self._identity[key] != state.identity[key] for key in self._identity
        ):
            self._folder.forget()
            return None
        for key, sources in ("corpus", self._options.corpus), ("dev set", self._options.dev):
            for _ in self._read(sources, key):
                pass
        changed = [key for key, value in self._identity.items() if value != state.identity[key]]
        if changed:
            raise NmtError(
                f"{output} holds a run with "
                f"{describe.differences(changed, state.identity)}. Repeat its command to resume "
                f"it, or choose another -o; add -m {output} to start from its model."
            )
        state.config.require_languages(*self._asked_languages())
        budget = self._options.budget or state.schedule.budget
        dataset = self._folder.read_dataset(state.config.architecture.vocabulary)
        if budget != state.schedule.budget:
            self._reschedule(state, budget, dataset)
        describe.resumption(state, self._workload(dataset, state.schedule.budget))
        return state

    def _reschedule(self, state: RunState, budget: Budget, dataset: Dataset) -> None:
        old, spent = state.schedule, state.spent(budget.unit)
        if spent >= budget.amount or (
            old.finished and budget.unit == old.budget.unit and budget.amount < old.budget.amount
        ):
            if not old.finished:
                old.budget = budget
            return
        work, architecture = self._workload(dataset, budget), state.config.architecture
        plan = choose_plan(work, architecture, self._options.overrides, bool(self._options.base))
        state.plan = replace(plan, max_length=state.plan.max_length)
        state.schedule = Schedule(budget, first_step=state.steps)
        state.best = state.best and replace(state.best, merit=None)

    def start(self) -> tuple[RunState, Transformer]:
        """Write the tokenizer, the dev set and the tokenised corpus; plan the run."""
        options, folder = self._options, self._folder
        cpu = torch.device("cpu")
        base = load_checkpoint(find_model(options.base), cpu) if options.base else None
        with (
            explained(f"write to {folder.run}", "Free some disk space."),
            tempfile.TemporaryFile(dir=folder.run) as spool,
        ):
            corpus = Corpus(
                self._read(options.corpus, "corpus", limited=True), spool, str(options.corpus)
            )
            languages = self._languages(base)
            # After the corpus, whose direction it follows.
            dev = self._separate(corpus, self._read_dev())
            tokens = corpus.bytes_per_side / BYTES_PER_TOKEN
            work = Workload(
                len(corpus), tokens, options.budget or default_budget(tokens), self._machine
            )
            if base:
                architecture, tokenizer = base.config.architecture, base.tokenizer
            else:
                architecture = choose_architecture(work, options.size, options.overrides)
                tokenizer = self._tokenizer(corpus, architecture.vocabulary)
                architecture = replace(architecture, vocabulary=tokenizer.size)
            dataset = self._tokenise(corpus, tokenizer)
            describe.corpus(corpus, len(dataset), len(dev), languages, options.seed)
        folder.write_dev(dev)
        write_whole(folder.run / TOKENIZER, tokenizer.serialised)

        work = self._workload(dataset, work.budget)
        plan = choose_plan(work, architecture, options.overrides, fine_tuning=bool(base))
        config = ModelConfig(architecture, *languages, decoding=_decoding(dataset, base))
        state = RunState(self._identity, config, plan, Schedule(work.budget), pairs=len(dataset))
        state.best = Best(step=0) if base else None
        self._require_time()
        describe.plan(state, work)
        return state, base.model if base else Transformer(architecture).initialise(options.seed)

    def _read(self, sources: Sources, key: str, limited: bool = False) -> Iterator[Pair]:
        """Tidy pairs. Their digest becomes part of the run's identity."""
        digest = hashlib.sha256()
        # A dev file's name or header need not say what the corpus's languages are.
        reading = self._reading if key == "corpus" else replace(self._reading)
        for source, target in self._timed(sources.read(reading), limited):
            pair = tidy(source), tidy(target)
            digest.update(f"{pair[0]}\t{pair[1]}\n".encode())
            yield pair
        self._identity[key] = digest.hexdigest()

    def _read_dev(self) -> list[Pair]:
        dev = [pair for pair in self._read(self._options.dev, "dev set") if all(pair)]
        if self._options.dev.files and not dev:
            raise NmtError(
                f"{self._options.dev}: every pair is empty on a side. Give another dev set."
            )
        return dev

    def _separate(self, corpus: Corpus, dev: list[Pair]) -> list[Pair]:
        if dev:
            corpus.exclude(dev, str(self._options.dev))
        elif not (dev := corpus.hold_out(self._options.seed)):
            log.warning(
                "Too few distinct pairs to hold out a dev set: dev scores are on training pairs."
            )
            dev = corpus.sample(50_000, self._options.seed)
        return dev

    def _asked_languages(self) -> tuple[str | None, str | None]:
        return self._reading.source_language, self._reading.target_language

    def _languages(self, base: Checkpoint | None) -> tuple[list[str], list[str]]:
        found = self._asked_languages()
        known = (base.config.source_languages, base.config.target_languages) if base else ([], [])
        for code, codes in zip(found, known, strict=True):
            if code and codes and not any(same_language(code, other) for other in codes):
                log.warning(
                    f"The base model is for {', '.join(codes)}, and is now being taught {code}."
                )
        return [found[0]] if found[0] else known[0], [found[1]] if found[1] else known[1]

    def _given_tokenizer(self) -> JointTokenizer:
        path = Path(self._options.tokenizer or "")
        mend = "Give --tokenizer a SentencePiece .model file, or leave it out."
        return JointTokenizer.load(path / TOKENIZER if path.is_dir() else path, mend)

    def _tokenizer(self, corpus: Corpus, size: int) -> JointTokenizer:
        if self._options.tokenizer:
            tokenizer = self._given_tokenizer()
            if not tokenizer.has_bytes:
                log.warning(
                    f"{self._options.tokenizer} has no byte fallback, so characters that it lacks "
                    "will be lost. Leave out --tokenizer to keep them."
                )
            return tokenizer
        sample = corpus.sample(_SAMPLE_BYTES_PER_PIECE * max(size, 1000), self._options.seed)
        tokenizer = learn_vocabulary((side for pair in sample for side in pair), size)
        describe.vocabulary(size, tokenizer.size)
        return tokenizer

    def _tokenise(self, corpus: Corpus, tokenizer: JointTokenizer) -> Dataset:
        limit = self._options.overrides.get("max_length", MAX_LENGTH)
        written = write_dataset(
            self._folder.run, self._timed(corpus, limited=True), tokenizer, limit
        )
        if not written:
            raise NmtError(
                f"{corpus.name}: every pair is longer than the limit of {limit} tokens. Split the "
                "text into sentences, or raise the limit with --set max_length=N."
            )
        corpus.dropped[f"longer than {limit} tokens"] = len(corpus) - written
        return self._folder.read_dataset(tokenizer.size)

    def _workload(self, dataset: Dataset, budget: Budget) -> Workload:
        return Workload(len(dataset), float(dataset.lengths().sum()) / 2, budget, self._machine)

    def _timed(self, pairs: Iterable[Pair], limited: bool) -> Iterator[Pair]:
        for count, pair in enumerate(pairs):
            if count % _CLOCK_EVERY == 0:
                self._require_time() if limited else self._clock.read()
            yield pair

    def _require_time(self) -> None:
        budget, seconds = self._options.budget, self._clock.read()
        if budget and budget.unit == "seconds" and seconds >= budget.amount:
            raise NmtError(
                f"--time {budget} is too short: it ran out while the corpus was being read and "
                f"tokenised. Give a good deal more, such as {duration(max(60, 10 * seconds))}."
            )


def _decoding(dataset: Dataset, base: Checkpoint | None) -> Decoding:
    lengths = dataset.lengths()
    sources, targets = lengths.sum(0).tolist()
    # A model leaves things out of sentences that are much longer than those it has seen.
    longest = max(32, int(1.25 * np.quantile(lengths[:, 0], 0.999)))
    if base:
        return replace(
            base.config.decoding,
            max_source_length=max(longest, base.config.decoding.max_source_length),
            length_ratio=round(targets / sources, 3),
        )
    return Decoding(longest, round(targets / sources, 3))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
