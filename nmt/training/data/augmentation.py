"""Vary the pairs on each epoch, so that a model learns to copy names, numbers and placeholders."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from nmt.formats.corpora.pairs import Pair
from nmt.spans.marked import Marked, Span
from nmt.spans.protection import protect
from nmt.spans.respelling import Spellings, read_text
from nmt.text.normalisation import tidy
from nmt.text.scripts import SPACED_LETTER, UNSPACED
from nmt.text.spelling import restore_signs
from nmt.tokenization.joint import JointTokenizer
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.dataset import Tokens
from nmt.training.data.splitting import PieceSplitter
from nmt.training.plan.settings import Plan

TokenPairs = list[tuple[Tokens, Tokens]]

# A word of three letters or more, each with its vowel signs. In a script without spaces, no run
# of letters is known to be a word.
_LETTER = regex.compile(rf"(?![{UNSPACED}])\p{{L}}[\p{{M}}\u200c\u200d]*+")
_WORD = regex.compile(rf"(?:{_LETTER.pattern}){{3,}}+")
_NAME_OR_NUMBER = regex.compile(rf"(?<!{SPACED_LETTER})(?:{_WORD.pattern}|\d++)(?!{SPACED_LETTER})")
_STOP = regex.compile(r"(?r)\s*[.!。！।]$")
_CLOSING = regex.compile(r"(?r)\W*$")
_PAIRS_FOR_NAMES = 600  # from whose words names are made up


class PoolAugmenter:
    """Augments a random share of a pool of tokenised pairs, and joins some pairs together."""

    def __init__(self, tokenizer: Tokenizer, plan: Plan, spellings: Spellings) -> None:
        self._tokenizer, self._plan = tokenizer, plan
        self._spellings = [each.without_variants for each in spellings]  # the corpus has none left
        self._banned = set(tokenizer.banned)
        # Only our own vocabulary has the same pieces for both sides, in the order of their merges.
        splits = plan.splitting and isinstance(tokenizer, JointTokenizer)
        whole = [tokenizer.end, *tokenizer.banned, *tokenizer.placeholders.values()]
        self._splitter = PieceSplitter(tokenizer.pieces, whole) if splits else None
        pieces = (tokenizer.decode_source([i]) for i in range(len(tokenizer.source_pieces)))
        self._opens_span = np.array([any(sign in text for sign in "%{<$@/`") for text in pieces])

    def __call__(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        """Return the augmented pairs. Pass them in random order, since neighbours are joined."""
        return self._split(self._joined(self._augmented(pairs, rng), rng), rng)

    def _split(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        if not self._splitter:
            return pairs
        sides = (
            self._splitter(side, self._plan.splitting, rng) for side in zip(*pairs, strict=True)
        )
        split = zip(zip(*sides, strict=True), pairs, strict=True)
        return [new if max(map(len, new)) <= self._plan.max_length else old for new, old in split]

    def _augmented(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        tokenizer, plan = self._tokenizer, self._plan
        masking = plan.placeholders if tokenizer.placeholders else 0.0
        shares = {
            PairAugmenter.add_made_up_names: plan.copying,
            PairAugmenter.make_fragment: min(plan.copying, 0.03),
            PairAugmenter.add_placeholders: masking / 2,
            PairAugmenter.mask_names: 4 * masking,  # only pairs with a name will change
        }
        edits = [*shares, PairAugmenter.mask_spans]
        kinds = np.searchsorted(np.cumsum([*shares.values()]), rng.random(len(pairs)), "right")
        wanted = kinds < len(shares)
        if masking:
            # Mask the spans in half of the remaining pairs. The other half teaches the model to
            # copy spans as they are written.
            rest = np.flatnonzero(~wanted)[::2]
            wanted[rest] = [self._opens_span[pairs[i][0]].any() for i in rest]
        chosen = np.flatnonzero(wanted)
        texts = [
            (tokenizer.decode_source(pairs[i][0].tolist()), tokenizer.decode(pairs[i][1].tolist()))
            for i in chosen
        ]
        # A sign that serves as a letter is then one, and ends no word and makes no number.
        one, other = self._spellings
        texts = [(read_text(source, one), read_text(target, other)) for source, target in texts]
        augmenter = PairAugmenter(texts, list(tokenizer.placeholders), int(rng.integers(2**32)))
        texts = [
            edits[kind](augmenter, pair) for pair, kind in zip(texts, kinds[chosen], strict=True)
        ]
        sources = tokenizer.encode_sources([restore_signs(source) for source, _ in texts])
        targets = tokenizer.encode_targets([restore_signs(target) for _, target in texts])
        edited = list(pairs)
        for index, source, target in zip(chosen, sources, targets, strict=True):
            if self._banned.isdisjoint(target):  # a made-up name may have an unknown letter
                edited[index] = np.array(source), np.array(target)
        return edited

    def _joined(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        """Append some pairs to the one before, so that the model learns to finish long input."""
        joined: TokenPairs = []
        for pair, join in zip(pairs, rng.random(len(pairs)) < self._plan.joining, strict=True):
            if join and joined:
                untagged = pair[0][len(self._tokenizer.prefix) :], pair[1]
                source, target = map(np.concatenate, zip(joined[-1], untagged, strict=True))
                if max(len(source), len(target)) <= self._plan.max_length:
                    joined[-1] = source, target
                    continue
            joined.append(pair)
        return joined


class PairAugmenter:
    """Puts the same new text into both sides of a pair.

    Where the sides share a name or a number, the new text takes its place, so that the model
    sees where such a thing belongs in the target. Elsewhere it goes in at a matching position.
    """

    def __init__(self, pairs: Sequence[Pair], symbols: Sequence[str], seed: int) -> None:
        self._random, self._symbols = random.Random(seed), symbols
        # Names in a script that the targets never use are to be transliterated, not copied.
        letters = set("".join(target for _, target in pairs).lower())
        lines = map(" ".join, pairs[:_PAIRS_FOR_NAMES])
        words = dict.fromkeys(word.lower() for line in lines for word in _WORD.findall(line))
        self._words = [word for word in words if sum(c in letters for c in word) > len(word) / 2]

    def add_made_up_names(self, pair: Pair) -> Pair:
        """Return the pair with made-up names or numbers, which only copying can translate."""
        shared = _shared_names_and_numbers(pair)
        for word in shared[:2]:
            pair = _replace(pair, word, self._number() if word.isdigit() else self._name())
        if shared:
            return pair
        return self._insert(pair, self._number() if self._random.random() < 0.25 else self._name())

    def add_placeholders(self, pair: Pair) -> Pair:
        """Return the pair with placeholders for its names and numbers, or with one inserted."""
        edited = self.mask_names(pair)
        return edited if edited != pair else self._insert(pair, self._random.choice(self._symbols))

    def mask_names(self, pair: Pair) -> Pair:
        """Return the pair with placeholders for the names and numbers that its sides share.

        Such pairs teach that a placeholder is a part of the sentence, and where it goes.
        """
        for word, symbol in zip(
            _shared_names_and_numbers(pair), self._symbol_order(), strict=False
        ):
            pair = _replace(pair, word, symbol)
        return pair

    def make_fragment(self, pair: Pair) -> Pair:
        """Return the pair like a heading or label: with no closing punctuation, or just a name."""
        if self._random.random() < 0.1:
            name = self._name()
            return name, name
        source, target = (_STOP.sub("", side) for side in pair)
        return (source, target) if source and target and source != pair[0] else pair

    def mask_spans(self, pair: Pair) -> Pair:
        """Return the pair as `translate` shows it: symbols for placeholders and links, no tags."""
        source, target = map(protect, pair)
        words = Counter(span.text for span in source.spans if not span.hidden)
        if words != Counter(span.text for span in target.spans if not span.hidden):
            return pair
        if words.total() > len(self._symbols):
            return pair
        supply = iter(self._symbol_order())
        symbols = {word: [next(supply) for _ in range(count)] for word, count in words.items()}
        masked = _masked(source, symbols), _masked(target, symbols)
        return masked if all(masked) else pair

    def _symbol_order(self) -> Sequence[str]:
        """Return the placeholder symbols in the order in which to use them.

        They are mostly in order, as `translate` uses them, but sometimes shuffled, so that the
        model learns them all.
        """
        in_order = self._random.random() < 0.7
        return self._symbols if in_order else self._random.sample(self._symbols, len(self._symbols))

    def _name(self) -> str:
        if not self._words:
            return self._number()
        first, second = map(_LETTER.findall, self._random.choices(self._words, k=2))
        letters = first[: self._random.randint(2, 5)] + second[-self._random.randint(2, 4) :]
        return "".join(letters).capitalize()

    def _number(self) -> str:
        return str(self._random.randrange(10 ** self._random.randint(1, 6)))

    def _insert(self, pair: Pair, text: str) -> Pair:
        place = self._random.choice([0.0, 1.0, self._random.random()])
        return _inserted(pair[0], text, place), _inserted(pair[1], text, place)


def _masked(text: Marked, symbols: dict[str, list[str]]) -> str:
    waiting = {word: iter(each) for word, each in symbols.items()}

    def shown(span: Span) -> str:
        return "" if span.hidden else next(waiting[span.text])

    return tidy(text.replaced(shown).text)


def _shared_names_and_numbers(pair: Pair) -> list[str]:
    """Return the source's capitalised words and numbers that occur exactly once on each side."""
    words, target = _NAME_OR_NUMBER.findall(pair[0]), pair[1].lower()
    found = [word for word in words if not word[0].islower() and word.lower() in target]
    if not found:  # as in most pairs
        return []
    sources, targets = Counter(map(str.lower, words)), Counter(_NAME_OR_NUMBER.findall(target))
    return [word for word in found if sources[word.lower()] == targets[word.lower()] == 1]


def _replace(pair: Pair, word: str, text: str) -> Pair:
    def swap(found: "regex.Match[str]") -> str:
        return text if found[0].lower() == word.lower() else found[0]

    return _NAME_OR_NUMBER.sub(swap, pair[0]), _NAME_OR_NUMBER.sub(swap, pair[1])


def _inserted(sentence: str, text: str, place: float) -> str:
    """Insert `text` as a word at `place` (0 to 1) in `sentence`, before any closing punctuation."""
    closing = _CLOSING.search(sentence)
    cut = closing.start() if closing else len(sentence)
    words = sentence[:cut].split(" ")
    words.insert(round(place * len(words)), text)
    return " ".join(words) + sentence[cut:]
