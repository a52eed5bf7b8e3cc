"""Find the place in a translation of each tag of its source.

The model never sees tags, so they cost the sentence nothing. A pair goes round the words that came
from those it enclosed, and a mark goes beside the word that came from the one it touched.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import regex

from nmt.spans.marked import ASIDE, ATTACHED, FOOTNOTE, HOLE, Marked, Role, Span, partners
from nmt.text.scripts import WORD

if TYPE_CHECKING:
    from nmt.spans.correspondence import Correspondence, Weights

# Each pair tries every run of words, so with more than these, tags are placed by proportion.
_MOST_SPANS, _MOST_WORDS = 256, 400
_CLAUSE_REACH = 4  # words by which the end of a clause may move, as behind a German verb
_WORD = regex.compile(rf"(?:{WORD})(?:(?:['’-]|(?<=\d)[.,:](?=\d))(?:{WORD}))*+|{HOLE}")
# A tag may end at a hyphen, as in <b>Linux</b>-Version.
_WORD_PART = regex.compile(rf"(?:{WORD})(?:(?:['’]|(?<=\d)[.,:](?=\d))(?:{WORD}))*+|{HOLE}")
_PUNCTUATION = regex.compile(rf"[^\w\s{HOLE}]*+")
_PUNCTUATION_BEFORE = regex.compile(rf"(?r)[^\w\s{HOLE}]*+")
_BRACKET = regex.compile(r"[\p{Ps}\p{Pe}\"“”«»]")
# In a gap between words. A stop with no space after it joins them, as in a file's name.
_PAUSE = regex.compile(r"[\p{Ps}\p{Pe}\p{Pi}\p{Pf}\"—–]|(?!\.$)\p{Terminal_Punctuation}")


def word_places(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _WORD.finditer(text)]


class Words:
    """A text without tags, as its words and the gaps round them. Gap i is before word i."""

    def __init__(self, text: str, order: Sequence[int]) -> None:
        """`order` gives the span index of each hole, which stands for it among the `words`."""
        places, indices = [found.span() for found in _WORD_PART.finditer(text)], iter(order)
        self.text = text
        self.starts, self.ends = [start for start, _ in places], [end for _, end in places]
        self.words = [next(indices) if text[a] == HOLE else text[a:b] for a, b in places]
        gaps = zip([0, *self.ends], [*self.starts, len(text)], strict=True)
        self.gaps = [text[start:end] for start, end in gaps]
        self.pauses = [bool(_PAUSE.search(gap)) for gap in self.gaps]

    def __len__(self) -> int:
        return len(self.words)

    def between(self, start: int, end: int) -> range:
        """Return the words that lie between two offsets, if only in part."""
        first = bisect_right(self.ends, start)
        return range(first, bisect_left(self.starts, end) if start < end else first)

    def is_hyphen(self, gap: int) -> bool:
        return self.gaps[gap] == "-" and 0 < gap < len(self)


# Gives a model's attention from each word of a translation to each of its source, if there is any.
Link: TypeAlias = "Callable[[Words, Words], Weights | None]"


class _Placed(NamedTuple):
    words: range
    start: int  # offsets, with any punctuation
    end: int


def is_footnote(span: Span) -> bool:
    return span.role is Role.CLOSE and span.name == FOOTNOTE


def children(spans: Sequence[Span], paired: dict[int, int]) -> dict[int | None, list[int]]:
    """Return the spans directly inside each pair, by its opening tag, or None for the outermost.

    An inner pair is listed by its opening tag alone.
    """
    found: dict[int | None, list[int]] = {None: []}
    stack: list[int | None] = [None]
    for index in range(len(spans)):
        if paired.get(index, index) < index:
            stack.pop()
            continue
        found[stack[-1]].append(index)
        if index in paired:
            stack.append(index)
            found[index] = []
    return found


class Projection:
    """Proposes offsets in a translation for the hidden spans of its source, by span index."""

    def __init__(self, source: Marked, text: str, order: Sequence[int], link: Link) -> None:
        """`text` has a hole for each span index in `order`: every span that is not hidden."""
        shown, places = source.visible()
        self._spans, self._link = source.spans, link
        self._at = [bisect_left(places, at) for at in source.holes()]  # in the source's words
        self._source, self._target = Words(shown, sorted(order)), Words(text, order)
        self._first, self._last = len(shown) - len(shown.lstrip()), len(shown.rstrip())
        sizes = len(self._source), len(self._target)
        is_small = len(self._spans) <= _MOST_SPANS and max(sizes) <= _MOST_WORDS
        self._is_possible = is_small and min(sizes) > 0

    @cached_property
    def _correspondence(self) -> "Correspondence":
        from nmt.spans.correspondence import Correspondence  # only now, since numpy is slow to load

        attention = self._link(self._source, self._target)
        return Correspondence(self._source.words, self._target.words, attention)

    def follow_words(self) -> dict[int, int]:
        """Return offsets that take each tag along with its words, wherever they have gone."""
        if not self._is_possible:
            return self.cut_in_order()
        paired = partners(self._spans) | dict(self._ranges())
        inside, offsets = children(self._spans, paired), {}
        whole = _Placed(range(len(self._target)), 0, len(self._target.text))
        placed: dict[int | None, _Placed] = {None: whole}
        for parent, members in inside.items():  # outermost first
            bounds, siblings = placed[parent], list[_Placed]()
            own = self._enclosed(parent, paired)
            pairs = {i: self._enclosed(i, paired) for i in members if self._takes_words(i, paired)}
            for index in self._surest_first(pairs):
                is_whole = pairs[index] == own and not siblings
                run = bounds.words if is_whole else self._run(index, paired, bounds, siblings)
                if run:
                    placed[index] = self._widen(index, paired[index], run, bounds, siblings)
                    siblings.append(placed[index])
                    offsets[index], offsets[paired[index]] = placed[index][1:]
            for index in members:
                if self._spans[index].hidden and index not in offsets:
                    closing = paired.get(index, index)
                    at = self._place_mark(index, closing, bounds, siblings)
                    offsets[index] = offsets[closing] = at
                    placed[index] = _Placed(range(0), at, at)
        return offsets

    def cut_in_order(self) -> dict[int, int]:
        """Return offsets that take each tag alone, as the border of what is before and after it."""
        return {index: self._cut(index) for index, span in enumerate(self._spans) if span.hidden}

    def _ranges(self) -> Iterator[tuple[int, int]]:
        """Yield, both ways, two marks that hug the words between them, as a comment's do."""
        hidden = (index for index, span in enumerate(self._spans) if span.hidden)
        for first, last in pairwise(hidden):
            are_marks = self._spans[first].role is self._spans[last].role is Role.MARK
            if are_marks and not self._follows(first) and self._follows(last):
                yield from ((first, last), (last, first))

    def _enclosed(self, opening: int | None, paired: dict[int, int]) -> range:
        if opening is None:
            return range(len(self._source))
        return self._source.between(self._at[opening], self._at[paired[opening]])

    def _takes_words(self, index: int, paired: dict[int, int]) -> bool:
        """A pair that only ties a mark to its word need not keep other pairs off that word."""
        if index not in paired or (self._spans[index].name, paired[index]) == (ATTACHED, index + 1):
            return False
        return bool(self._enclosed(index, paired))

    def _surest_first(self, pairs: dict[int, range]) -> list[int]:
        if len(pairs) < 2:
            return list(pairs)
        return sorted(pairs, key=lambda index: -self._correspondence.sureness(pairs[index]))

    def _run(
        self, opening: int, paired: dict[int, int], bounds: _Placed, siblings: list[_Placed]
    ) -> range | None:
        """Return the words for a pair: with all its own spans, and no other's words or spans."""
        source, target, words = self._source, self._target, self._enclosed(opening, paired)
        taken = {at for sibling in siblings for at in sibling.words}
        spans = {at: word for at, word in enumerate(target.words) if isinstance(word, int)}
        needed = [at for at, index in spans.items() if opening < index < paired[opening]]
        taken |= spans.keys() - needed
        free = [at in bounds.words and at not in taken for at in range(len(target))]
        is_aside = self._spans[opening].name == ASIDE
        edges = [not (is_aside and target.is_hyphen(gap)) for gap in range(len(target) + 1)]
        pauses = sum(source.pauses[words.start + 1 : words.stop])
        run = self._correspondence.best_run(words, free, needed, target.pauses, pauses, edges)
        if run and is_aside and words.stop == len(source) and all(free[run.stop :]):
            return range(run.start, len(target))
        return run

    def _widen(
        self, opening: int, closing: int, run: range, bounds: _Placed, siblings: list[_Placed]
    ) -> _Placed:
        """Take in punctuation at a run's ends where the source's pair did, or to close a quote."""
        text, content = self._target.text, self._source.text[self._at[opening] : self._at[closing]]
        start, end = self._target.starts[run[0]], self._target.ends[run[-1]]
        earliest = max([bounds.start, *(each.end for each in siblings if each.end <= start)])
        latest = min([bounds.end, *(each.start for each in siblings if each.start >= end)])
        if not _WORD.match(content.strip()[:1]):
            start -= _length(_PUNCTUATION_BEFORE, text, earliest, start)
        if not _WORD.match(content.strip()[-1:]):
            end += _length(_PUNCTUATION, text, end, latest)
        if len(_BRACKET.findall(text, start, end)) % 2:
            if _BRACKET.match(text, end, latest):
                end += 1
            elif start > earliest and _BRACKET.match(text, start - 1):
                start -= 1
        return _Placed(run, start, end)

    def _follows(self, index: int) -> bool:
        """Return whether a mark belongs to the word before it, and not to the next."""
        text, at = self._source.text, self._at[index]
        before, after = text[at - 1 : at].strip(), text[at : at + 1]
        touches = bool(_WORD.match(before) or (before and not _WORD.match(after)))
        return touches or is_footnote(self._spans[index])

    def _place_mark(
        self, opening: int, closing: int, bounds: _Placed, siblings: list[_Placed]
    ) -> int:
        """Return the offset of a single tag, or of a pair that gets no words."""
        span = self._spans[opening]
        index = opening if span.text else closing
        is_at_edge = not self._first < self._at[index] < self._last and span.name != ATTACHED
        is_half_a_pair = opening == closing and span.role is not Role.MARK and not is_footnote(span)
        if is_at_edge or is_half_a_pair or not bounds.words:
            at, follows = self._cut(index), span.role is Role.CLOSE
        else:
            at, follows = self._beside_word(index, bounds.words)
        for sibling in siblings:
            if sibling.start < at < sibling.end:
                at = sibling.end if follows else sibling.start
        return min(max(at, bounds.start), bounds.end)

    def _beside_word(self, index: int, among: range) -> tuple[int, bool]:
        """Return the offset beside the translation of a mark's word, and whether it is after."""
        source, target, at = self._source, self._target, self._at[index]
        before, after = bisect_left(source.starts, at) - 1, bisect_right(source.ends, at)
        if after < len(source) and (before < 0 or not self._follows(index)):
            word = self._correspondence.best_word(after, among)
            while target.is_hyphen(word):
                word -= 1
            return target.starts[word], False
        word = self._correspondence.best_word(before, among)
        while target.is_hyphen(word + 1):
            word += 1
        if not source.text[source.ends[before] : at].strip():
            return target.ends[word], True
        # It follows punctuation, and so belongs to the clause.
        nearby = range(word, min(word + _CLAUSE_REACH + 1, among.stop))
        last = (each for each in nearby if target.pauses[each + 1] or each + 1 == len(target))
        end = target.ends[next(last, word)]
        return end + _length(_PUNCTUATION, target.text, end), True

    def _cut(self, index: int) -> int:
        source, target, at = self._source, self._target, self._at[index]
        if at <= self._first:
            return 0
        if at >= self._last or not len(target):
            return len(target.text)
        if self._is_possible:
            gap = self._correspondence.best_cut(bisect_left(source.starts, at))
        else:
            gap = round(bisect_left(source.starts, at) * len(target) / max(len(source), 1))
        if gap == len(target) or (gap and self._spans[index].role is Role.CLOSE):
            end = target.ends[gap - 1]
            is_punctuated = _length(_PUNCTUATION_BEFORE, source.text, at - 1, at)
            return end + is_punctuated * _length(_PUNCTUATION, target.text, end)
        return target.starts[gap]


def _length(pattern: "regex.Pattern[str]", text: str, start: int, end: int | None = None) -> int:
    found = pattern.match(text, start, end)
    return len(found[0]) if found else 0
