"""Edit pairs so that they teach a model to carry names, numbers and placeholders across."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from nmt.formats.pairs import Pair
from nmt.text.lines import tidy
from nmt.text.protection import protect
from nmt.text.spans import Marked, Span

_WORD = re.compile(r"[^\W\d_]{3,}")
_NAME_OR_NUMBER = re.compile(r"(?<!\w)(?:[^\W\d_]{3,}|\d+)(?!\w)")
_STOP = re.compile(r"\s*[.!。！।]$")
_CLOSING = re.compile(r"\W*$")


class Editor:
    """Puts the same new text into both sides of a pair.

    Where the sides share a name or a number, the new text takes its place, so that the model
    sees where such a thing belongs in the target. Elsewhere it goes in at a matching position.
    """

    def __init__(self, pairs: Sequence[Pair], symbols: Sequence[str], seed: int) -> None:
        self._random, self._symbols = random.Random(seed), symbols
        # Names in a script that the targets never use are to be transliterated, not copied.
        letters = set("".join(target for _, target in pairs).lower())
        words = dict.fromkeys(w.lower() for pair in pairs for w in _WORD.findall(" ".join(pair)))
        self._words = [word for word in words if sum(c in letters for c in word) > len(word) / 2]

    def with_copies(self, pair: Pair) -> Pair:
        """The pair with made-up names or numbers, which can only be translated by copying."""
        shared = _shared(pair)
        for word in shared[:2]:
            pair = _replace(pair, word, self._number() if word.isdigit() else self._name())
        if shared:
            return pair
        return self._insert(pair, self._number() if self._random.random() < 0.25 else self._name())

    def with_placeholders(self, pair: Pair) -> Pair:
        """The pair with placeholders for its names and numbers, or else with one put in."""
        edited = self.with_names_masked(pair)
        return edited if edited != pair else self._insert(pair, self._random.choice(self._symbols))

    def with_names_masked(self, pair: Pair) -> Pair:
        """These teach that a placeholder is a part of the sentence, and where it goes."""
        for word, symbol in zip(_shared(pair), self._supply(), strict=False):
            pair = _replace(pair, word, symbol)
        return pair

    def as_fragment(self, pair: Pair) -> Pair:
        """As headings and labels are: with no closing punctuation, or a name by itself."""
        if self._random.random() < 0.1:
            name = self._name()
            return name, name
        source, target = (_STOP.sub("", side) for side in pair)
        return (source, target) if source and target and source != pair[0] else pair

    def with_spans_masked(self, pair: Pair) -> Pair:
        """The pair as `translate` shows it: symbols for its placeholders and links, and no tags."""
        source, target = map(protect, pair)
        words = Counter(span.text for span in source.spans if not span.hidden)
        if words != Counter(span.text for span in target.spans if not span.hidden):
            return pair
        if words.total() > len(self._symbols):
            return pair
        supply = iter(self._supply())
        symbols = {word: [next(supply) for _ in range(count)] for word, count in words.items()}
        masked = _masked(source, symbols), _masked(target, symbols)
        return masked if all(masked) else pair

    def _supply(self) -> Sequence[str]:
        """Mostly in order, as `translate` uses them; sometimes not, so that all are learned."""
        in_order = self._random.random() < 0.7
        return self._symbols if in_order else self._random.sample(self._symbols, len(self._symbols))

    def _name(self) -> str:
        if not self._words:
            return self._number()
        first, second = self._random.choices(self._words, k=2)
        return (
            first[: self._random.randint(2, 5)] + second[-self._random.randint(2, 4) :]
        ).capitalize()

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


def _shared(pair: Pair) -> list[str]:
    """Capitalised words and numbers of the source that stand exactly once on each side."""
    sources, targets = (Counter(_NAME_OR_NUMBER.findall(side.lower())) for side in pair)
    return [
        word
        for word in _NAME_OR_NUMBER.findall(pair[0])
        if not word[0].islower() and sources[word.lower()] == targets[word.lower()] == 1
    ]


def _replace(pair: Pair, word: str, text: str) -> Pair:
    def swap(found: re.Match[str]) -> str:
        return text if found[0].lower() == word.lower() else found[0]

    return _NAME_OR_NUMBER.sub(swap, pair[0]), _NAME_OR_NUMBER.sub(swap, pair[1])


def _inserted(sentence: str, text: str, place: float) -> str:
    """`text` as a word at `place`, from 0 to 1, and before any closing punctuation."""
    closing = _CLOSING.search(sentence)
    cut = closing.start() if closing else len(sentence)
    words = sentence[:cut].split(" ")
    words.insert(round(place * len(words)), text)
    return " ".join(words) + sentence[cut:]
