"""Let the reverse direction write the sources for text that has no translation."""

import logging
import math
from collections.abc import Callable, Iterator

from nmt.engines.engine import engine_for
from nmt.engines.interface import Engine
from nmt.formats.corpora.pairs import Pair
from nmt.search.hypotheses import SearchSettings
from nmt.search.loops import search_without_loops
from nmt.store.config import Direction
from nmt.store.folder import TorchModel
from nmt.text.normalisation import normalise_source, tidy
from nmt.tokenization.tokenizer import Tokenizer, output_text
from nmt.training.data.dataset import write_dataset
from nmt.training.data.directions import reversed_dev
from nmt.training.data.languages import reverse_of
from nmt.training.data.presentation import insert_stand_ins
from nmt.training.run import messages
from nmt.training.run.folder import SYNTHETIC, RunFolder
from nmt.training.run.state import RunState
from nmt.training.run.validation import Validator

log = logging.getLogger(__name__)

_LEAST_MARGIN = 8.0  # chrF of the reverse direction, over that against unrelated lines
_LARGEST_RATIO = 2.5  # by which a back-translation's length may differ from the usual
_CHUNK = 500  # sentences; between chunks, a stop is noticed


def back_translate(
    model: TorchModel, state: RunState, folder: RunFolder, should_stop: Callable[[float], bool]
) -> list[int]:
    """Write each direction's synthetic pairs, and return how many it has.

    `should_stop` is asked between chunks, and is given the share of the directions begun.
    """
    assert state.back_translation
    config, indices, made = state.config, state.back_translation.directions, []
    beam = state.method.back_translation_beam
    for number, index in enumerate(indices, 1):
        direction = config.each_direction[index]
        reverse = reverse_of(direction)
        forward, backward = (folder.read_tokenizer(config, each) for each in (direction, reverse))
        validator = Validator(reversed_dev(folder.read_dev(index)), backward, state.plan, reverse)
        scores = validator.scores(validator.validate(model, reverse.decoding), final=True)
        if scores.margin < _LEAST_MARGIN:
            log.warning(
                "--mono is not used: backwards, the model does not yet translate well enough "
                f"(chrF {scores.chrf:.1f}; unrelated lines get {scores.unrelated_chrf:.1f}). The "
                "rest of the run trains on the pairs alone."
            )
            made.append(0)
            continue
        sentences, engine = folder.read_mono(index), engine_for(model, backward)
        pairs: list[Pair] = []
        for start in range(0, len(sentences), _CHUNK):
            chunk = sentences[start : start + _CHUNK]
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
        sentences = [insert_stand_ins((text, text))[0] for text in sentences]
    encoded = backward.encode_sources([tidy(normalise_source(text)) for text in sentences])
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
