"""Choose which sentences of `--mono` a run is to translate back and train on."""

import logging
import math
from collections.abc import Sequence
from itertools import compress

from nmt.text.normalisation import tidy
from nmt.training.data.directions import DirectionCorpus
from nmt.training.data.inputs import LoadedText
from nmt.training.data.monolingual import sentences_of
from nmt.training.plan.budget import Budget
from nmt.training.plan.methods import Method
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.workload import BYTES_PER_TOKEN, Workload

log = logging.getLogger(__name__)

Mono = dict[int, list[str]]  # sentences with no translation, by the index of their direction

_MOST_PER_PAIR = 10  # sentences


def usable_mono(
    text: LoadedText, directions: Sequence[DirectionCorpus], options: TrainingOptions
) -> Mono:
    """Return the new sentences in each target language, by the index of a direction into it."""
    targets = [each.target for each in directions]
    found: Mono = {}
    for file, lines in text.mono:
        language = file.language_among(targets, options.both_ways)
        into = [index for index, target in enumerate(targets) if target == language]
        index = max(into, key=lambda index: len(directions[index]))
        # A line far longer than the corpus's is a paragraph.
        longest = 2 * round(directions[index].bytes_per_side / len(directions[index]))
        found[index] = [*found.get(index, []), *sentences_of(lines, language, longest)]
    dev = {tidy(side) for each in directions for pair in each.dev + each.base_dev for side in pair}
    for index, sentences in found.items():
        sentences = [each for each in dict.fromkeys(sentences) if each not in dev]
        for corpus in directions[index].corpora:
            sentences = [*compress(sentences, corpus.lacks(sentences))]
        found[index] = sentences[: _MOST_PER_PAIR * len(directions[index])]
        if not sentences:
            log.warning("--mono is not used: all its text is in the corpus or the dev set already.")
    return {index: sentences for index, sentences in found.items() if sentences}


def tokens_needed(directions: Sequence[DirectionCorpus], method: Method) -> float:
    """Return how many tokens a run must train on for back-translation to gain anything."""
    size = sum(each.bytes_per_side for each in directions)
    return method.passes_for_back_translation * size / BYTES_PER_TOKEN


def affordable_mono(
    mono: Mono, directions: Sequence[DirectionCorpus], work: Workload, options: TrainingOptions
) -> Mono:
    """Return as much of the text as the budget can use, which may be none."""
    if not mono or work.overrides.get("reverse_share") == 0:
        return {}
    shortfall = tokens_needed(directions, work.method) / work.tokens_seen
    if shortfall > 1 and options.budget and "reverse_share" not in work.overrides:
        budget = work.budget
        unit = 60 if budget.unit == "seconds" else 1
        needed = Budget(budget.unit, unit * math.ceil(budget.amount * shortfall * 1.1 / unit))
        log.warning(
            f"--mono is not used: in {budget}, the pairs alone give the better model. It may gain "
            f"from about {needed}, in a new -o folder."
        )
        return {}
    tokens, affordable = work.tokens_seen / len(mono) / work.method.back_translation_cost, {}
    for index, sentences in mono.items():
        mean = sum(len(each.encode()) for each in sentences) / len(sentences) / BYTES_PER_TOKEN
        affordable[index] = sentences[: math.ceil(tokens / mean)]
    return affordable
