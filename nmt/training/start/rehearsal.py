"""Choose what fine-tuning rehearses of each of the base's directions, and what it measures."""

import logging
from dataclasses import dataclass, field, replace

from nmt.formats.corpora.pairs import Pair
from nmt.store.verdict import FEW_PAIRS
from nmt.training.data.base_text import BaseText, Sentences
from nmt.training.data.directions import FEWEST_DEV, DirectionCorpus
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import choose_plan
from nmt.training.plan.settings import Plan
from nmt.training.plan.workload import Workload
from nmt.training.run import messages
from nmt.training.run.state import Inheritance
from nmt.training.start.general_text import general_pairs
from nmt.training.start.origins import Origin
from nmt.training.start.run_text import RunText

log = logging.getLogger(__name__)

_MEASURED, _MEASURED_TO_CHOOSE = 40, 100  # general sentences: for a report, and for a decision
_MOST_REPEATS = 3  # of a rehearsed pair in an epoch
_FOR_A_CORRECTION = 4  # rehearsed pairs
_CORRECTING_RATE = 0.3  # of the usual one


@dataclass(frozen=True)
class Rehearsal:
    pairs: list[Pair] = field(default_factory=list)  # as the model is shown them
    in_an_epoch: int = 0
    are_real: bool = False  # the base's training pairs, and not its own translations
    measured: list[Pair] = field(default_factory=list)  # translations, if it has no dev set


def is_few(directions: list[DirectionCorpus]) -> bool:
    """Whether the corpus is only a few pairs, beside all that the base has learned."""
    return all(
        len(each) < FEW_PAIRS and not (each.base and 0 < len(each.base.pairs) <= 2 * len(each))
        for each in directions
    )


def choose_rehearsals(origin: Origin, text: RunText, work: Workload) -> list[Rehearsal]:
    """Return one for each of the model's directions. It is empty if the base lacks that."""
    dev_sets = (pairs for each in text.of_model for pairs in (each.dev, each.base_dev))
    dev = Sentences(side for pairs in dev_sets for pair in pairs for side in origin.present(pair))
    return [
        _rehearsal(origin, each, text, work, dev)
        if each.base or origin.has_direction(each.direction)
        else Rehearsal()
        for each in text.of_model
    ]


def settle_inheritance(
    base: BaseText,
    origin: Origin,
    text: RunText,
    rehearsals: list[Rehearsal],
    options: TrainingOptions,
) -> Inheritance:
    """Say what the run keeps of its base, and return what it must remember of that."""
    if not base.directions:
        messages.specialisation([each.direction for each in text.directions])
    for each, rehearsal in zip(text.of_model, rehearsals, strict=True):
        messages.rehearsal(each, rehearsal.in_an_epoch and len(rehearsal.pairs), rehearsal.are_real)
    adds = not all(origin.has_direction(each.direction) for each in text.directions)
    return Inheritance(
        directions=[*range(len(text.directions), len(text.of_model))],
        rehearsed=[each.in_an_epoch for each in rehearsals],
        dev_sets=[index for index, each in enumerate(text.of_model) if each.has_base_dev],
        adds_direction=adds,
        is_correction=options.keeps_base and is_few(text.directions) and not adds,
        # A direction that is dropped takes its pairs with it.
        knows_base_corpus=base.is_complete and options.keeps_base,
    )


def plan_for(work: Workload, inheritance: Inheritance) -> Plan:
    """Corrections get a lower rate. At the usual one, the noise of small batches does harm."""
    plan = choose_plan(work)
    if not inheritance.is_correction or "learning_rate" in work.overrides:
        return plan
    return replace(plan, learning_rate=round(_CORRECTING_RATE * plan.learning_rate, 5))


def _rehearsal(
    origin: Origin, own: DirectionCorpus, text: RunText, work: Workload, dev: Sentences
) -> Rehearsal:
    few, wanted = is_few(text.directions), _wanted(own, text, work)
    pairs = own.base.pairs if own.base else []
    are_real, measured = bool(pairs), list[Pair]()
    has_dev = own.base and len(own.base.dev) >= FEWEST_DEV
    to_measure = 0 if has_dev else _MEASURED_TO_CHOOSE if few else _MEASURED
    to_rehearse = 0 if are_real else _affordable(wanted, work, few, len(text.of_model))
    if to_measure or to_rehearse:
        is_needed = not len(own) or (few and wanted > 0)
        counts = to_measure, to_rehearse
        measured, general = general_pairs(origin, own, text.directions, counts, is_needed)
        pairs = pairs or general
        if to_measure and not measured:
            log.info(f"With no text to check on, what is forgotten of {own.direction} is unknown.")
    # Where the corpus has a sentence too, its translation takes the place of the base's.
    taught = Sentences(origin.present(pair)[0] for pair in own) if pairs else ()
    measured = [pair for pair in measured if pair[0] not in taught]
    held_out = () if are_real else Sentences(source for source, _ in measured)
    pairs = [
        pair
        for pair in pairs
        if not (pair[0] in taught or pair[0] in held_out or dev.share_one_with(pair))
    ]
    return Rehearsal(pairs, min(wanted, _MOST_REPEATS * len(pairs)), are_real, measured)


def _wanted(own: DirectionCorpus, text: RunText, work: Workload) -> int:
    """Return how many pairs of this direction an epoch should rehearse."""
    # Adapters forget little of a direction that they are trained in, until the second epoch.
    forgets = not (len(own) and work.method.uses_adapters) or work.epochs >= 2
    usual = _FOR_A_CORRECTION if is_few(text.directions) else 1 if forgets else 0
    corpus = len(own) or sum(map(len, text.directions)) / len(text.directions)
    return round(float(work.overrides.get("rehearsal", usual)) * corpus)


def _affordable(wanted: int, work: Workload, few: bool, directions: int) -> int:
    """Return how many general sentences to translate: what a twentieth of the budget allows."""
    count = work.tokens_seen / 20 / work.method.rehearsal_cost / directions
    if few and work.budget.unit != "seconds":  # such a run is short, and its harm is great
        return max(wanted, round(count)) if wanted else 0
    return min(wanted, max(round(count), _MEASURED))
