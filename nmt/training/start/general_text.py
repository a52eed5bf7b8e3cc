"""General sentences with a base model's own translations, for when its real pairs are not known.

Fine-tuning rehearses some of them, and measures on others how far it has drifted.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import chain, islice

from nmt.engines.interface import Engine
from nmt.formats.corpora.pairs import Pair
from nmt.search.hypotheses import SearchSettings
from nmt.search.loops import is_loop
from nmt.store.config import Direction
from nmt.text.languages import same_language
from nmt.tokenization.tokenizer import SPACE, Tokenizer, encode_for_search, output_text
from nmt.training.data.directions import DirectionCorpus
from nmt.training.data.languages import reverse_of
from nmt.training.start.origins import Origin

_FEWEST_TO_VARY = 80  # sentences
_MADE_UP_WORDS = 4, 14  # in a sentence


def english_sentences() -> list[str]:
    """They are model-written, on many subjects and in many registers."""
    sentences = files(__package__).joinpath("general.en").read_text("utf-8").splitlines()
    return random.Random(0).sample(sentences, len(sentences))


def general_pairs(
    origin: Origin,
    text: DirectionCorpus,
    corpus: Sequence[DirectionCorpus],
    counts: tuple[int, int],
    is_needed: bool,
) -> tuple[list[Pair], list[Pair]]:
    """Return about `counts` pairs in this direction: to measure on, and to rehearse.

    If there is no text in its source language, some is made up where it `is_needed`.
    """
    assert origin.engine
    engine, (measured, count) = origin.engine(text.direction), (counts[0], sum(counts))
    sentences = _sentences(origin, text, corpus, count)
    if is_needed and len(sentences) < min(count, measured + _FEWEST_TO_VARY):
        sentences += _made_up(origin, text.direction, count - len(sentences))
    if len(sentences) >= measured + _FEWEST_TO_VARY:
        sentences += _variations(sentences[measured:], engine.tokenizer, count - len(sentences))
    pairs = _translated(engine, sentences)
    if is_needed and not pairs:  # there is nothing to rehearse, but a change can still be seen
        pairs = _translated(engine, sentences[:measured], keeps_failures=True)
    return pairs[:measured], pairs[measured:]


def _sentences(
    origin: Origin, text: DirectionCorpus, corpus: Sequence[DirectionCorpus], count: int
) -> list[str]:
    """Return up to `count` sentences in the source language, of the best kind that there is."""
    assert origin.engine
    if text.base and text.base.pairs:
        pairs = random.Random(0).sample(text.base.pairs, min(count, len(text.base.pairs)))
        return [source for source, _ in pairs]
    if not (language := text.source):
        return []
    english, from_english = english_sentences()[:count], Direction("en", language)
    if same_language(language, "en"):
        return english
    if origin.has_direction(from_english):
        return [translation for _, translation in _translated(origin.engine(from_english), english)]
    if len(text):  # its own sentences have better translations than the base's
        return []
    sides = (
        islice((origin.present(pair)[side] for pair in each), count)
        for each in corpus
        for side, code in enumerate((each.source, each.target))
        if code and same_language(code, language)
    )
    return [*dict.fromkeys(chain(*sides))][:count]


def _made_up(origin: Origin, direction: Direction, count: int) -> list[str]:
    """Return strings of the model's words; or, better, what it makes of them the other way.

    Whatever a model is given, it writes something like the text that it was trained on.
    """
    assert origin.engine
    has_reverse = (
        direction.source and direction.target and origin.has_direction(reverse_of(direction))
    )
    engine = origin.engine(reverse_of(direction) if has_reverse else direction)
    pieces = engine.tokenizer.source_pieces
    words = [piece[1:] for piece in pieces if piece[0] == SPACE and piece[1:].isalpha()] or ["a"]
    rng = random.Random(0)
    strings = [" ".join(rng.choices(words, k=rng.randint(*_MADE_UP_WORDS))) for _ in range(count)]
    if not has_reverse:
        return strings
    return [*dict.fromkeys(text for _, text in _translated(engine, strings) if text)] or strings


def _variations(sentences: Sequence[str], tokenizer: Tokenizer, count: int) -> list[str]:
    """Return new sentences, each spliced from two at a word that both have, with a word changed.

    A model soon learns a few hundred sentences by heart, and they then hold it to nothing.
    """
    rng, split = random.Random(0), [words for sentence in sentences if (words := sentence.split())]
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


def _translated(
    engine: Engine, sentences: Sequence[str], keeps_failures: bool = False
) -> list[Pair]:
    """Return the sentences with their greedy translations, except for those that plainly failed."""
    tokenizer = engine.tokenizer
    sources = encode_for_search(tokenizer, sentences)
    settings = SearchSettings(beam=1)
    found = engine.search(engine.make_requests(sources, settings), settings)
    return [
        (text, output_text(tokenizer, best.tokens))
        for text, source, (best, *_) in zip(sentences, sources, found, strict=True)
        if keeps_failures
        or not (best.cut_off or tokenizer.unknown in best.tokens or is_loop(best.tokens, source))
    ]
