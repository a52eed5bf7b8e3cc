"""Steer a search towards the stems of some terms, and leave their endings to the model.

The model reads a draft: its first translation, with each term in place of its own words. That gives
the decoder's state at each place, and what each token of a term costs. In the search, a hypothesis
whose state is nearest to one within a term gets that cost back as a bonus, and a little more. So a
term is free where it belongs, and dear elsewhere. The article that agrees with it is treated alike.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.search.steering import MAX_STEERED, Steer
from nmt.text.inflection import is_form_of, joins_nouns, stems_of
from nmt.text.normalisation import to_capitals
from nmt.text.scripts import is_spaced_letter
from nmt.tokenization.tokenizer import SPACE
from nmt.translating.terms.drafts import Draft
from nmt.translating.terms.matching import Wanted
from nmt.translating.terms.writer import TermWriter

# In log-probability.
_BEYOND_COST = 1.0  # for each token. With 2, the model brings its terms forward
_AGAINST_OWN_WORD = -15.0  # enough to outweigh a memory that votes for it
_FOR_A_FORM = 2.0
_SHORTEST_BEGINNING = 3  # letters, unless the term's own first piece is shorter
_MOST_STEERS = MAX_STEERED // 4  # a memory may add its own
_TINY = 1e-6


class _Earnings(NamedTuple):
    shares: list[float]  # of a stem's letters, rising from 0 to 1
    totals: list[float]  # the bonuses up to each


class _Word(NamedTuple):
    """A word of a term, at one place in the draft."""

    places: range
    stems: "regex.Pattern[str]"
    uses: int  # how often the draft has it
    past_doubt: int  # with so many letters written, it is this word, wherever the state seems to be
    may_be_joined: bool  # to the letters before it
    # By what has been written of its stem: the next token's bonuses. "" is for its beginning.
    bonuses: dict[str, dict[int, float]]
    endings: dict[str, dict[int, float]]  # the same, by each whole stem


class TermSteering:
    def __init__(
        self,
        writer: TermWriter,
        source: list[int],
        draft: Draft,
        terms: Sequence[Wanted],
        unwanted: Sequence[int],
    ) -> None:
        """`unwanted` has the first token of each word that the model wrote for a term."""
        self._writer, self._draft = writer, draft.tokens
        self._articles = {place: each for each in draft.articles for place in each.places}
        target = [*draft.tokens, writer.tokenizer.end]
        (trace,) = writer.engine.trace([source], [target], states=True)
        assert trace.states is not None
        self._costs = [-score for score in trace.scores or ()]
        self._centre = trace.states.mean(axis=0)  # raw states all point the same way
        states = trace.states - self._centre
        self._states = states / (np.linalg.norm(states, axis=1, keepdims=True) + _TINY)
        words = {word: term for term in terms for word in term.text.split()}
        self._words = [found for each in words.items() for found in self._in_draft(*each)]
        wanted = {token for word in self._words for row in word.bonuses.values() for token in row}
        self._against = [
            Steer(token, bonus=_AGAINST_OWN_WORD)
            for token in dict.fromkeys(unwanted)
            if token not in wanted and token not in draft.tokens
        ]

    def __call__(self, tokens: list[int], state: NDArray[np.float32]) -> list[Steer]:
        place = int((self._states @ (state - self._centre)).argmax())
        text, bonuses = self._writer.spell(tokens), self._next_of_article(place, tokens)
        for word in self._words:
            if ended := next(filter(text.endswith, word.endings), None):
                bonuses |= word.endings[ended]
            elif len(word.stems.findall(text)) < word.uses:
                begun = max(filter(text.endswith, word.bonuses), key=len)
                if place in word.places or len(begun) >= word.past_doubt:
                    bonuses |= self._next_of_stem(word, text, begun)
        steers = [Steer(token, bonus=bonus) for token, bonus in bonuses.items()]
        return [*self._against, *steers][:_MOST_STEERS]

    def _next_of_article(self, place: int, tokens: list[int]) -> dict[int, float]:
        if not (article := self._articles.get(place)):
            return {}
        token, begun = self._draft[place], self._draft[article.places.start : place]
        if tokens[len(tokens) - len(begun) :] != begun or tokens[-1:] == [token]:
            return {}
        own = article.replaced[len(begun) : len(begun) + 1]
        return dict.fromkeys(own, _AGAINST_OWN_WORD) | {token: self._costs[place] + _BEYOND_COST}

    def _next_of_stem(self, word: _Word, text: str, begun: str) -> dict[int, float]:
        """`text` ends with `begun`. If that is a letter or two, it may do so by chance."""
        if len(begun) >= _SHORTEST_BEGINNING or (begun.startswith(SPACE) and begun != SPACE):
            return word.bonuses[begun]
        bonuses = word.bonuses[""] | word.bonuses[begun]
        if text and not is_spaced_letter(text[-1]):
            return bonuses
        pieces, may_be_joined = self._writer.tokenizer.pieces, text and word.may_be_joined
        return {
            token: bonus
            for token, bonus in bonuses.items()
            if pieces[token][0] == SPACE or (may_be_joined and pieces[token][0].islower())
        }

    def _in_draft(self, word: str, term: Wanted) -> Iterator[_Word]:
        writer = self._writer
        spellings = self._spellings(word)
        stems = regex.compile("|".join(map(regex.escape, spellings)))
        found = list(stems.finditer(writer.spell(self._draft)))
        ends = list(accumulate(len(writer.tokenizer.pieces[token]) for token in self._draft))
        may_be_joined = term.may_end_compound and joins_nouns(writer.language)
        endings = {stem: self._ending_bonuses(word, term, stem) for stem in spellings}
        for each in found:
            first = sum(end <= each.start() for end in ends)
            last = sum(end < each.end() for end in ends)
            if first and writer.tokenizer.pieces[self._draft[first - 1]] == SPACE:
                first -= 1
            places = range(first, last + 1)
            # The share of the stem that is written after each token, and the bonus earned by then.
            shares = [(min(ends[at], each.end()) - each.start()) / len(each[0]) for at in places]
            gains = [self._costs[at] + _BEYOND_COST for at in places]
            earnings = _Earnings([0.0, *shares], [0.0, *accumulate(gains)])
            bonuses = self._stem_bonuses(word, term, spellings, earnings)
            past_doubt = max(len(each[0]) // 2, _SHORTEST_BEGINNING) + 2
            yield _Word(places, stems, len(found), past_doubt, may_be_joined, bonuses, endings)

    def _spellings(self, word: str) -> list[str]:
        """Return the word's stems in the letters of pieces, with either case at the start."""
        writer, spellings = self._writer, []
        for stem in stems_of(word, writer.language):
            for first in stem[0], to_capitals(stem[0], writer.language), stem[0].lower():
                spellings.append(writer.spell(writer.encode(first + stem[1:])).lstrip(SPACE))
        return list(dict.fromkeys(filter(None, spellings)))

    def _stem_bonuses(
        self, word: str, term: Wanted, stems: list[str], earnings: _Earnings
    ) -> dict[str, dict[int, float]]:
        """Return `_Word.bonuses`. However a stem is split into pieces, it earns the same in all."""
        table: dict[str, dict[int, float]] = {"": {}}
        can_have_capital = word[0].isupper() and self._writer.readable(word) == word
        for stem in stems:
            earned = np.interp(np.arange(len(stem) + 1) / len(stem), *earnings).tolist()
            least = min(round(earnings.shares[1] * len(stem)), _SHORTEST_BEGINNING)
            # It loses its capital only inside a compound.
            for space in [""] if can_have_capital and stem[0].islower() else ["", SPACE]:
                whole = space + stem
                for at in range(len(whole)):
                    row = table.setdefault(whole[:at], {})
                    before = earned[max(at - len(space), 0)]
                    for token, written in self._next_pieces(word, whole, at):
                        if len(letters := written.removeprefix(space)) >= least:
                            row[token] = earned[min(len(letters), len(stem))] - before
                            row[token] += _form_bonus(letters, word, term, stem)
        return table

    def _next_pieces(self, word: str, stem: str, at: int) -> Iterator[tuple[int, str]]:
        """Yield each token that goes on with the stem from `at`, and what is then written."""
        writer = self._writer
        for end in range(at + 1, len(stem) + 1):
            if (token := writer.token_of(stem[at:end])) is not None:
                yield token, stem[:end]
        for piece, token in writer.pieces_from(stem[at:]):
            form = stem[:at] + piece
            if form != stem and is_form_of(form.lstrip(SPACE), word, writer.language):
                yield token, form

    def _ending_bonuses(self, word: str, term: Wanted, stem: str) -> dict[int, float]:
        """Return the bonuses of the short pieces that could follow the stem."""
        earned = _form_bonus(stem, word, term, stem)
        return {
            token: _form_bonus(stem + piece, word, term, stem) - earned
            for piece, token in self._writer.short_endings
            if is_form_of(stem + piece, word, self._writer.language)
        }


def _form_bonus(written: str, word: str, term: Wanted, stem: str) -> float:
    """Favour another form than the listed if the source has one, and else the listed."""
    is_readable = stem.isalpha()  # and not spelled with <unk> or with bytes
    if len(written) < len(stem) or word.lower().startswith(written.lower()) or not is_readable:
        return 0.0
    if term.is_inflected:
        return _FOR_A_FORM
    return 0.0 if term.may_begin_compound else -_FOR_A_FORM  # it may need a joining letter
