"""General sentences, on which fine-tuning holds a model to its base, and measures its drift.

They need no references: what counts is the base model's own translation of each.
"""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from nmt.engines.interface import Engine
from nmt.formats.corpora.pairs import Pair
from nmt.search.hypotheses import SearchSettings
from nmt.search.loops import is_loop
from nmt.store.config import DEV, RUN
from nmt.store.folder import ModelFolder
from nmt.system.lines import read_lines
from nmt.text.languages import same_language
from nmt.tokenization.tokenizer import SPACE, Tokenizer, encode_for_search, output_text
from nmt.training.plan.workload import Workload
from nmt.training.start.origins import Origin

log = logging.getLogger(__name__)

_MEASURED = 40  # sentences that are held out of training, to measure on
_MOST_REPEATS = 3


def general_sentences(base: Path, language: str | None) -> list[str]:
    """Return the base's own dev sentences, if its run is there, and ours, if it reads English."""
    dev = base / RUN / DEV[0]
    sentences = list(read_lines(dev)) if dev.is_file() else []
    if language and same_language(language, "en"):
        # Model-written, on many subjects and in many registers.
        sentences += files(__package__).joinpath("general.en").read_text("utf-8").splitlines()
    return random.Random(0).sample(sentences, len(sentences))


def choose_general_text(
    base: ModelFolder | None, origin: Origin, work: Workload, corpus_pairs: int
) -> tuple[list[Pair], list[Pair]]:
    """Return the pairs to add to the corpus, and those to measure on.

    There are none unless a base model has the run's first direction.
    """
    if not (base and origin.engine):
        return [], []
    # Adapters forget little until they have seen the corpus a few times.
    forgets = not work.method.uses_adapters or work.epochs >= 2
    wanted = round(work.overrides.get("rehearsal", 1.0 if forgets else 0.0) * corpus_pairs)
    affordable = round(work.tokens_seen / 20 / work.method.rehearsal_cost)  # in 5% of the budget
    count = _MEASURED + min(wanted, affordable)
    sentences = general_sentences(base.path, origin.config.source_language)[:count]
    if not sentences and origin.engine_from_english:
        count = _MEASURED + (count - _MEASURED) // 2  # since each is translated twice
        english = general_sentences(base.path, "en")[:count]
        sentences = [text for _, text in _translated(origin.engine_from_english, english)]
    if len(sentences) > 2 * _MEASURED:
        missing = count - len(sentences)
        sentences += _variations(sentences[_MEASURED:], origin.engine.tokenizer, missing)
    pairs = _translated(origin.engine, sentences)
    if not pairs:
        log.info("With no general text to check on, what the model forgets will not be measured.")
    return (pairs[_MEASURED:] * _MOST_REPEATS)[:wanted], pairs[:_MEASURED]


def _variations(sentences: Sequence[str], tokenizer: Tokenizer, count: int) -> list[str]:
    """Return new sentences, each spliced from two at a word that both have, with a word changed.

    A model soon learns a few hundred sentences by heart, and they then hold it to nothing.
    """
    rng, split = random.Random(0), [sentence.split() for sentence in sentences]
    endings = defaultdict(list)  # by their first word
    for words in split:
        for index, word in enumerate(words):
            endings[word].append(words[index:])
    pieces = tokenizer.source_pieces
    vocabulary = [piece[1:] for piece in pieces if piece[0] == SPACE and _is_long_word(piece[1:])]
    varied = []
    for words in rng.choices(split, k=max(count, 0)):
        cut = rng.randrange(len(words))
        words = words[:cut] + rng.choice(endings[words[cut]])
        places = [index for index, word in enumerate(words) if _is_long_word(word)]
        if places and vocabulary:
            words[rng.choice(places)] = rng.choice(vocabulary)
        varied.append(" ".join(words))
    return varied


def _is_long_word(text: str) -> bool:
    return len(text) > 3 and text.isalpha() and text.islower()


def _translated(engine: Engine, sentences: Sequence[str]) -> list[Pair]:
    """Return the sentences with their greedy translations, except for those that plainly failed."""
    tokenizer = engine.tokenizer
    sources = encode_for_search(tokenizer, sentences)
    settings = SearchSettings(beam=1)
    found = engine.search(engine.make_requests(sources, settings), settings)
    return [
        (text, output_text(tokenizer, best.tokens))
        for text, source, (best, *_) in zip(sentences, sources, found, strict=True)
        if not (best.cut_off or tokenizer.unknown in best.tokens or is_loop(best.tokens, source))
    ]
