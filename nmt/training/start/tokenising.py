"""Write a new run's tokenised pairs and dev sets into its folder."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Direction
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.text.lengths import length_in_letters
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.directions import (
    DirectionCorpus,
    with_plain_source,
)
from nmt.training.data.inputs import LoadedText, TrainingInputs
from nmt.training.plan.planner import (
    Workload,
    affordable_rehearsal,
    rehearsal_share,
)
from nmt.training.plan.settings import Plan
from nmt.training.run.folder import CORPUS, RunFolder
from nmt.training.run.state import Best, DevHistory, RunState, Schedule
from nmt.training.start.general_text import GeneralText, general_text
from nmt.training.start.origins import StartingModel

log = logging.getLogger(__name__)

_TAGS = 8  # positions of a pretrained model that are left for language tags and the end token


def write_datasets(
    inputs: TrainingInputs,
    folder: RunFolder,
    origin: StartingModel,
    text: LoadedText,
    directions: list[DirectionCorpus],
    work: Workload,
) -> RunState:
    """Write each direction's pairs and dev set. Return a state that has yet to be planned."""
    _require_distinct_targets(folder, origin)
    general = _general_text(inputs, origin, work, len(directions[0]))
    if general.measured:
        folder.write_general(general.measured)
    tuned, kept = [], []
    for index, (own, direction) in enumerate(
        zip(directions, origin.config.each_direction, strict=True)
    ):
        rehearsed = [] if index else general.rehearsed
        dataset = tokenise(inputs, folder, origin, own, direction, CORPUS, index, rehearsed)
        kept.append(len(dataset) - len(rehearsed))
        if kept[-1] <= 0:
            raise _all_too_long(inputs)
        folder.write_dev([origin.present(with_plain_source(pair)) for pair in own.dev], index)
        tuned.append(_with_lengths(direction, dataset, own.dev, inputs))
    config = replace(origin.config, decoding=tuned[0].decoding)
    plan = Plan(_max_length(inputs), rehearsal=round(len(general.rehearsed) / sum(kept), 2))
    return RunState(
        text.record,
        config.with_directions(tuned) if config.directions else config,
        plan,
        Schedule(work.budget),
        pairs=sum(kept),
        direction_pairs=kept,
        trained_on_dev=[index for index, own in enumerate(directions) if own.trains_on_dev],
        base=origin.base,
        history=DevHistory(Best(step=0) if origin.base else None),
    )


def _require_distinct_targets(folder: RunFolder, origin: StartingModel) -> None:
    """A pretrained model may have one tag for two varieties of a language."""
    targets: dict[tuple[int, ...], str | None] = {}
    for direction in origin.config.directions:
        tokenizer = folder.read_tokenizer(origin.config, direction)
        other = targets.setdefault((*tokenizer.prefix, *tokenizer.forced), direction.target)
        if other != direction.target:
            raise UsageError(
                f"The base model cannot tell {other} from {direction.target}. Train a model for "
                "each, or give one a private code, from qaa to qtz."
            )


def _general_text(
    inputs: TrainingInputs, origin: StartingModel, work: Workload, pairs: int
) -> GeneralText:
    """Return none unless there is a base model that has the run's first direction."""
    engine = origin.base_engine()
    if not (inputs.base and engine):
        return GeneralText([], [])
    shape, overrides = origin.config.architecture, inputs.options.overrides
    rehearsed = round(rehearsal_share(work, shape, overrides) * pairs)
    affordable = affordable_rehearsal(work, shape, overrides)
    language, from_english = origin.config.source_language, origin.engine_from_english()
    found = general_text(inputs.base.path, language, engine, from_english, rehearsed, affordable)
    if not found.measured:
        log.info("With no general text to check on, what the model forgets will not be measured.")
    return found


def _max_length(inputs: TrainingInputs) -> int:
    limit = int(inputs.options.overrides.get("max_length", Plan.max_length))
    if isinstance(inputs.base, PretrainedFolder):
        return min(limit, inputs.base.positions - _TAGS)
    return limit


def tokenise(
    inputs: TrainingInputs,
    folder: RunFolder,
    origin: StartingModel,
    pairs: Iterable[Pair],
    direction: Direction,
    kind: str,
    index: int,
    rehearsed: Iterable[Pair] = (),
) -> Dataset:
    tokenizer = folder.read_tokenizer(origin.config, direction)
    presented = inputs.timed(chain(map(origin.present, pairs), rehearsed))
    if not write_dataset(folder.path_of(kind, index), presented, tokenizer, _max_length(inputs)):
        raise _all_too_long(inputs)
    return folder.read_dataset(origin.config.architecture, kind, index)


def _all_too_long(inputs: TrainingInputs) -> NmtError:
    return NmtError(
        f"{inputs.options.corpus}: every pair is longer than the limit of {_max_length(inputs)} "
        "tokens. Split the text into sentences, or raise the limit with --set max_length=N."
    )


def _with_lengths(
    direction: Direction, dataset: Dataset, dev: list[Pair], inputs: TrainingInputs
) -> Direction:
    """Return the direction with the decoding that its corpus's lengths call for."""
    before, lengths = direction.decoding, dataset.lengths()
    sources, targets = lengths.sum(0).tolist()
    # A model leaves things out of sentences that are much longer than those it has seen.
    longest = max(before.max_source_length, int(1.25 * np.quantile(lengths[:, 0], 0.999)))
    ratio = round(targets / sources, 3)
    if isinstance(inputs.base, PretrainedFolder):
        longest = min(longest, inputs.base.positions - _TAGS)
        ratio = max(ratio, before.length_ratio)  # other text may need the room that it had
    letters = [sum(map(length_in_letters, side)) for side in zip(*dev, strict=True)]
    letter_ratio = min(max(round(letters[1] / max(letters[0], 1), 3), 0.01), 100)
    decoding = replace(
        before, max_source_length=longest, length_ratio=ratio, letter_ratio=letter_ratio
    )
    return replace(direction, decoding=decoding)
