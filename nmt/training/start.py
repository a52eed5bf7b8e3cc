"""Begin a run: clean and tokenise the corpus, and choose the model and the plan."""

import logging
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from nmt.errors import NmtError, explained
from nmt.formats.corpora.pairs import Pair
from nmt.model.architecture import Architecture
from nmt.store.config import Decoding
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.text.lengths import length_in_letters
from nmt.text.normalisation import tidy
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training import messages
from nmt.training.data.cleaning import Corpus
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.inputs import TrainingInputs
from nmt.training.general_text import GeneralText, general_text
from nmt.training.origins import Origin, choose_origin
from nmt.training.plan.budget import Budget
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import (
    BYTES_PER_TOKEN,
    Machine,
    Workload,
    affordable_rehearsal,
    choose_plan,
    default_adapter_budget,
    default_budget,
    rehearsal_share,
)
from nmt.training.plan.settings import Plan
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import Run
from nmt.training.run.state import Best, DevHistory, RunState, Schedule

log = logging.getLogger(__name__)

_TAGS = 8  # positions of a pretrained model that are left for language tags and the end token


def start(inputs: TrainingInputs, folder: RunFolder, machine: Machine) -> tuple[RunState, Run[Any]]:
    """Write the tokenizer, the dev set and the tokenised corpus. Return what to save first."""
    options, overrides = inputs.options, inputs.options.overrides
    with (
        explained(f"write to {folder.run}", "Free some disk space."),
        tempfile.TemporaryFile(dir=folder.run) as spool,
    ):
        corpus, text = inputs.read(lambda pairs: Corpus(pairs, spool, str(options.corpus)))
        dev = _separate_dev(corpus, text.dev, options)
        tokens = corpus.bytes_per_side / BYTES_PER_TOKEN
        estimate = Workload(len(corpus), tokens, _budget(inputs, tokens, machine), machine)
        origin = choose_origin(inputs, corpus, text, estimate, folder)
        config, tokenizer = origin.config, origin.tokenizer
        rehearsal = rehearsal_share(estimate, config.architecture, overrides) if origin.base else 0
        general = _general_text(inputs, origin, estimate, round(rehearsal * len(corpus)))
        pairs = chain(map(origin.present, corpus), general.rehearsed)
        dataset = _tokenise(pairs, tokenizer, config.architecture, inputs, folder)
        kept = len(dataset) - len(general.rehearsed)
        _count_too_long(corpus, kept, inputs)
        languages = config.source_languages, config.target_languages
        messages.corpus(corpus, kept, len(dev), languages, options.seed)
    folder.write_dev(list(map(origin.present, dev)))
    if general.measured:
        folder.write_general(general.measured)
    inputs.require_time()

    work = Workload(len(dataset), dataset.tokens_per_side, estimate.budget, machine)
    fixed = {
        "rehearsal": round(len(general.rehearsed) / kept, 2),
        "max_length": _max_length(inputs),
    }
    plan = choose_plan(work, config.architecture, overrides | fixed, fine_tuning=bool(origin.base))
    config = replace(config, decoding=_decoding(dataset, dev, config.decoding, inputs))
    state = RunState(text.record, config, plan, Schedule(work.budget), pairs=kept)
    if origin.base:
        state = replace(state, base=origin.base, history=DevHistory(Best(step=0)))
    messages.plan(state, work, options)
    return state, origin.first_run(state, dataset)


def _budget(inputs: TrainingInputs, tokens: float, machine: Machine) -> Budget:
    if inputs.options.budget:
        return inputs.options.budget
    if isinstance(inputs.base, PretrainedFolder):
        return default_adapter_budget(tokens, inputs.base.config.architecture, machine)
    return default_budget(tokens)


def _general_text(
    inputs: TrainingInputs, origin: Origin, work: Workload, rehearsed: int
) -> GeneralText:
    """Return none unless there is a base model that has the corpus's direction."""
    engine = origin.base_engine()
    if not (inputs.base and engine):
        return GeneralText([], [])
    affordable = affordable_rehearsal(work, origin.config.architecture, inputs.options.overrides)
    language, from_english = origin.config.source_language, origin.engine_from_english()
    found = general_text(inputs.base.path, language, engine, from_english, rehearsed, affordable)
    if not found.measured:
        log.info("With no general text to check on, what the model forgets will not be measured.")
    return found


def _separate_dev(corpus: Corpus, given: list[Pair], options: TrainingOptions) -> list[Pair]:
    """Return the dev set, given or held out, and remove its sentences from the corpus."""
    if given:
        corpus.exclude([(source, tidy(target)) for source, target in given], str(options.dev))
        return given
    if dev := corpus.hold_out(options.seed):
        return dev
    log.warning("Too few distinct pairs to hold out a dev set: dev scores are on training pairs.")
    return corpus.sample(50_000, options.seed)


def _max_length(inputs: TrainingInputs) -> int:
    limit = int(inputs.options.overrides.get("max_length", Plan.max_length))
    if isinstance(inputs.base, PretrainedFolder):
        return min(limit, inputs.base.positions - _TAGS)
    return limit


def _tokenise(
    pairs: Iterable[Pair],
    tokenizer: Tokenizer,
    shape: Architecture,
    inputs: TrainingInputs,
    folder: RunFolder,
) -> Dataset:
    if not write_dataset(folder.run, inputs.timed(pairs), tokenizer, _max_length(inputs)):
        raise _all_too_long(inputs)
    return folder.read_dataset(shape)


def _count_too_long(corpus: Corpus, kept: int, inputs: TrainingInputs) -> None:
    if kept <= 0:
        raise _all_too_long(inputs)
    corpus.dropped[f"longer than {_max_length(inputs)} tokens"] = len(corpus) - kept


def _all_too_long(inputs: TrainingInputs) -> NmtError:
    return NmtError(
        f"{inputs.options.corpus}: every pair is longer than the limit of {_max_length(inputs)} "
        "tokens. Split the text into sentences, or raise the limit with --set max_length=N."
    )


def _decoding(
    dataset: Dataset, dev: list[Pair], before: Decoding, inputs: TrainingInputs
) -> Decoding:
    lengths = dataset.lengths()
    sources, targets = lengths.sum(0).tolist()
    # A model leaves things out of sentences that are much longer than those it has seen.
    longest = max(before.max_source_length, int(1.25 * np.quantile(lengths[:, 0], 0.999)))
    ratio = round(targets / sources, 3)
    if isinstance(inputs.base, PretrainedFolder):
        longest = min(longest, inputs.base.positions - _TAGS)
        ratio = max(ratio, before.length_ratio)  # other text may need the room that it had
    letters = [sum(map(length_in_letters, side)) for side in zip(*dev, strict=True)]
    letter_ratio = min(max(round(letters[1] / max(letters[0], 1), 3), 0.01), 100)
    return replace(before, max_source_length=longest, length_ratio=ratio, letter_ratio=letter_ratio)
