"""Use text with no translation: learn the reverse direction, and let it write the sources."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

from nmt.engines.engine import engine_for
from nmt.engines.interface import Engine
from nmt.engines.pytorch.engine import Searchable
from nmt.formats.corpora.pairs import Pair
from nmt.model.transformer import Transformer
from nmt.search.hypotheses import DEFAULT_BEAM, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.store.config import Direction
from nmt.text.normalisation import as_source, tidy
from nmt.tokenization.tokenizer import Tokenizer, output_text
from nmt.training.data.dataset import write_dataset
from nmt.training.data.directions import DirectionCorpus, reverse_of
from nmt.training.data.inputs import LoadedText
from nmt.training.data.monolingual import sentences_of
from nmt.training.data.presentation import with_stand_ins
from nmt.training.plan.budget import Budget
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import BYTES_PER_TOKEN
from nmt.training.run import messages
from nmt.training.run.folder import SYNTHETIC, RunFolder
from nmt.training.run.state import RunState
from nmt.training.run.validation import Validator

log = logging.getLogger(__name__)

REVERSE_SHARE = 0.35
# The passes over the pairs that a budget must allow. With fewer, the pairs alone still have more
# to teach than back-translations, and the reverse direction is too weak to write good ones.
PASSES_NEEDED, PASSES_NEEDED_IF_PRETRAINED = 45, 6
_MOST_PER_PAIR = 10  # sentences
_LEAST_MARGIN = 8.0  # chrF of the reverse direction, over that against unrelated lines
_LARGEST_RATIO = 2.5  # by which a back-translation's length may differ from the usual
_CHUNK = 500  # sentences; between chunks, a stop is noticed


def usable_sentences(
    text: LoadedText, directions: Sequence[DirectionCorpus], options: TrainingOptions
) -> dict[int, list[str]]:
    """Return the new sentences in each target language, by the index of a direction into it."""
    targets = [each.target for each in directions]
    found: dict[int, list[str]] = {}
    for file, lines in text.mono:
        language = file.language_among(targets, options.both_ways)
        into = [index for index, target in enumerate(targets) if target == language]
        index = max(into, key=lambda index: len(directions[index]))
        # A line far longer than the corpus's is a paragraph.
        longest = 2 * round(directions[index].bytes_per_side / len(directions[index]))
        found[index] = [*found.get(index, []), *sentences_of(lines, language, longest)]
    dev = {tidy(side) for each in directions for pair in each.dev for side in pair}
    for index, sentences in found.items():
        sentences = [each for each in dict.fromkeys(sentences) if each not in dev]
        for corpus in directions[index].corpora:
            sentences = [*compress(sentences, corpus.lacks(sentences))]
        found[index] = sentences[: _MOST_PER_PAIR * len(directions[index])]
        if not sentences:
            log.warning("--mono is not used: all its text is in the corpus or the dev set already.")
    return {index: sentences for index, sentences in found.items() if sentences}


def tokens_needed(directions: Sequence[DirectionCorpus], is_pretrained: bool) -> float:
    """Return how many tokens a run must train on for back-translation to gain anything."""
    passes = PASSES_NEEDED_IF_PRETRAINED if is_pretrained else PASSES_NEEDED
    return passes * sum(each.bytes_per_side for each in directions) / BYTES_PER_TOKEN


def affordable(sentences: list[str], tokens: float, is_pretrained: bool) -> list[str]:
    """Return as many as a run of so many tokens can translate, and then train on a few times."""
    mean = sum(len(each.encode()) for each in sentences) / len(sentences) / BYTES_PER_TOKEN
    return sentences[: math.ceil(tokens / (30 if is_pretrained else 8) / mean)]


def warn_too_short(budget: Budget, shortfall: float) -> None:
    amount = budget.amount * shortfall * 1.1
    unit = 60 if budget.unit == "seconds" else 1
    needed = replace(budget, amount=unit * math.ceil(amount / unit))
    log.warning(
        f"--mono is not used: in {budget}, the pairs alone give the better model. It may gain "
        f"from about {needed}, in a new -o folder."
    )


def back_translate(
    model: Searchable, state: RunState, folder: RunFolder, should_stop: Callable[[float], bool]
) -> list[int]:
    """Write each direction's synthetic pairs, and return how many it has.

    `should_stop` is asked between chunks, and is given the share of the directions begun.
    """
    assert state.back_translation
    config, indices, made = state.config, state.back_translation.directions, []
    for number, index in enumerate(indices, 1):
        direction = config.each_direction[index]
        reverse = reverse_of(direction)
        forward, backward = (folder.read_tokenizer(config, each) for each in (direction, reverse))
        dev = [(tidy(as_source(target)), source) for source, target in folder.read_dev(index)]
        validator = Validator(dev, backward, state.plan, reverse)
        scores = validator.scores(validator.validate(model, reverse.decoding), final=True)
        if scores.margin < _LEAST_MARGIN:
            log.warning(
                "--mono is not used: backwards, the model does not yet translate well enough "
                f"(chrF {scores.chrf:.1f}; unrelated lines get {scores.unrelated_chrf:.1f}). The "
                "rest of the run trains on the pairs alone."
            )
            made.append(0)
            continue
        beam = DEFAULT_BEAM if isinstance(model, Transformer) else 1
        sentences, engine = folder.read_mono(index), engine_for(model, backward)
        chunks = (sentences[start : start + _CHUNK] for start in range(0, len(sentences), _CHUNK))
        pairs: list[Pair] = []
        for chunk in chunks:
            pairs += _synthetic_pairs(chunk, engine, forward, reverse, beam, state.plan.max_length)
            if should_stop(number / len(indices)):
                break
        stem = folder.path_of(SYNTHETIC, index)
        made.append(write_dataset(stem, pairs, forward, state.plan.max_length, synthetic=True))
        messages.back_translation(scores, made[-1], len(sentences), pairs[:1])
    return made


def _synthetic_pairs(
    sentences: list[str],
    engine: Engine,
    forward: Tokenizer,
    reverse: Direction,
    beam: int,
    max_length: int,
) -> Iterator[Pair]:
    """Yield each sentence after its translation, except where that plainly failed."""
    backward, ratio = engine.tokenizer, reverse.decoding.length_ratio
    if not backward.placeholders:
        sentences = [with_stand_ins((text, text))[0] for text in sentences]
    encoded = backward.encode_sources([tidy(as_source(text)) for text in sentences])
    usable = [
        (text, [*source, backward.end])
        for text, source, target in zip(
            sentences, encoded, forward.encode_targets(sentences), strict=True
        )
        if len(source) <= max_length and forward.unknown not in target
    ]
    settings = SearchSettings(beam, length_ratio=ratio, length_penalty=0.5)
    requests = engine.make_requests([source for _, source in usable], settings)
    found = engine.run(search_without_loops(requests, settings))
    for (text, source), (best, *_) in zip(usable, found, strict=True):
        is_plausible = abs(math.log(best.length / (ratio * len(source)))) < math.log(_LARGEST_RATIO)
        if (
            is_plausible
            and not best.cut_off
            and (translation := output_text(backward, best.tokens))
        ):
            yield translation, text
