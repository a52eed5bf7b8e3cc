"""Cut a line into the parts that a model sees, and the gaps between them that it does not."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import regex

from nmt.spans.codes import plain_codes
from nmt.spans.marked import HOLE, NOTHING, Marked, Role, joined, partners
from nmt.text.scripts import WORD, has_letters
from nmt.text.sentences import Measure, sentence_starts, split_to_fit, strong_pauses

_NON_WORD_SPAN = "\0"  # stands for a hidden span or an emoji while a part is trimmed
# Space, and the bullets, numbers and rules that set a line off.
_LEADING = regex.compile(
    r"(?:[\s\0\u200b-\u200f]|[-–—•·*#>=+~|]++(?=[\s\0])|[-–—•](?=\p{Lu})"
    r"|\(?(?:\d{1,3}|[ivx]{1,5}|[IVX]{1,6})\)\s|(?:[IVX]{2,6}|I)\.(?:\s|$)"
    r"|(?:[A-Z]|\d{1,2})(?:\.\d{1,2}){1,5}\.(?:\s(?=\p{Lu}|$)|$))*+"
)
_TRAILING = regex.compile(r"(?r)(?:[\s\0\u200b-\u200f]|(?<=\s)[*#>=~|]++)*+")
_OPENERS, _CLOSERS = '"“„«([「', '"”“»)]」'
_TWO_WORDS = regex.compile(rf"(?r)(?:{WORD})\W{{0,3}}(?:{WORD})\W{{0,3}}")
# Most lines are one plain sentence, which needs no splitting or trimming.
_PLAIN = re.compile(r"[^\W\d_][\w ,'’-]++(?<! )[.?!]?")
_LONGEST_RUN = 3  # sentences that are looked up together
_CAPITAL = regex.compile(r" ?[¿¡]?\p{Lu}")


NO_GAPS = [NOTHING, NOTHING]  # of a line that is a single part


class Segments(NamedTuple):
    parts: list[Marked]
    gaps: list[Marked]  # before, between and after them
    overlong: bool  # something was cut only because the model could not take it whole


@dataclass(frozen=True)
class Segmenter:
    language: str | None
    split: bool  # into sentences, even where the model could take the line whole
    limit: int
    measure: Measure

    def __call__(
        self, line: Marked, is_known: Callable[[Marked], object] = lambda _: False
    ) -> Segments:
        """A sentence that `is_known` needs no model, and so stays whole however long it is."""
        if " " in line.text and _PLAIN.fullmatch(line.text) and not self._too_long(line):
            return Segments([line], NO_GAPS, overlong=False)
        clauses: list[Marked] = []
        overlong = False
        for block in _blocks(line):
            sentences = self._sentences(block) if self.split or self._too_long(block) else [block]
            count = len(clauses) + (len(sentences) if self.split else 1)
            clauses += (
                clause for sentence in sentences for clause in self._clauses(sentence, is_known)
            )
            overlong |= len(clauses) > count
        return _move_margins_into_gaps(clauses, overlong)

    def at_pauses(self, sentence: Marked) -> Segments:
        """Cut a sentence at each ellipsis, semicolon or the like, where a model may stop."""
        shown, places = sentence.visible()
        starts = [places[start - 1] + 1 for start in strong_pauses(shown)] if self.split else []
        return _move_margins_into_gaps(sentence.cut(starts), overlong=False)

    def whole(self, line: Marked) -> Segments:
        """Return the line as a single part, with the space around it as the gaps."""
        spaces = (span.text.isspace() for span in line.spans)
        sketch = regex.sub(HOLE, lambda _: " " if next(spaces) else HOLE, line.text)
        before, part, after = line.cut([len(sketch) - len(sketch.lstrip()), len(sketch.rstrip())])
        return Segments([replace(part, syntax=line.syntax)], [before, after], overlong=False)

    def _sentences(self, block: Marked) -> list[Marked]:
        shown, places = block.visible()
        starts = {places[start - 1] + 1 for start in sentence_starts(shown, self.language)}
        for at, span in zip(block.holes(), block.spans, strict=True):
            ending = span.role is Role.EMOJI and _CAPITAL.match(block.text, at + 1)
            if ending and _TWO_WORDS.match(block.text, max(at - 80, 0), at):
                starts.add(at + 1)
        return block.cut(sorted(starts)) if starts else [block]

    def _clauses(self, sentence: Marked, is_known: Callable[[Marked], object]) -> list[Marked]:
        if not self._too_long(sentence) or is_known(_split_off_margins(sentence)[1]):
            return [sentence]
        shown, places = sentence.visible()
        lengths = map(len, split_to_fit(shown, self.limit, self._token_counts)[:-1])
        return sentence.cut([places[end - 1] + 1 for end in accumulate(lengths)])

    def _too_long(self, text: Marked) -> bool:
        # A token covers at least one byte, so a short text need not be tokenised.
        if len(text.text.encode()) < self.limit:
            return False
        return self._token_counts([text.visible()[0]])[0] > self.limit

    def _token_counts(self, texts: Sequence[str]) -> list[int]:
        return self.measure([text.replace(HOLE, "X") for text in texts])


def join_known_runs(cut: Segments, is_known: Callable[[Marked], object]) -> Segments:
    """Make one part of sentences that were translated as one, and so are known only together."""
    parts, gaps, at = list(cut.parts), list(cut.gaps), 0
    while at < len(parts) - 1:
        for end in range(at + 2, min(at + _LONGEST_RUN, len(parts)) + 1):
            if all(map(is_known, parts[at:end])):
                continue
            # The run takes in its outer brackets, whose other halves may be inside it.
            before, opening = gaps[at].cut([len(gaps[at].text.rstrip(_OPENERS))])
            closing, after = gaps[end].cut([int(gaps[end].text.startswith((*_CLOSERS,)))])
            inner = (each for index in range(at + 1, end) for each in (gaps[index], parts[index]))
            run = joined([opening, parts[at], *inner, closing])
            if _is_self_contained(run) and is_known(run):
                parts[at:end], gaps[at : end + 1] = [run], [before, after]
                break
        at += 1
    return Segments(parts, gaps, cut.overlong)


def _is_self_contained(text: Marked) -> bool:
    bound = sum(span.role in (Role.OPEN, Role.CLOSE, Role.BREAK) for span in text.spans)
    return bound == len(partners(text.spans))


def _move_margins_into_gaps(clauses: list[Marked], overlong: bool) -> Segments:
    parts: list[Marked] = []
    gaps: list[list[Marked]] = [[]]
    for clause in clauses:
        before, core, after = _split_off_margins(clause)
        if _has_words(core.text) or any(span.role is Role.TERM for span in core.spans):
            parts.append(core)
            gaps[-1].append(before)
            gaps.append([after])
        else:
            gaps[-1].append(clause)
    return Segments(parts, [joined(gap) for gap in gaps], overlong)


def _has_words(text: str) -> bool:
    """A lone letter, such as the x of a button or a column's name, is no word. Nor is a code."""
    codes = plain_codes(text) if " " not in text else []
    is_code = bool(codes) and not has_letters(text.replace(codes[0][0], ""))
    return has_letters(text) and not (len(text) == 1 and text.isascii()) and not is_code


def _blocks(line: Marked) -> Iterator[Marked]:
    """Yield the text between the line's break spans, and each break by itself."""
    if not line.spans:
        yield Marked(line.text)
        return
    breaks = (at for at, s in zip(line.holes(), line.spans, strict=True) if s.role is Role.BREAK)
    yield from line.cut([place for at in breaks for place in (at, at + 1)])


def _split_off_margins(part: Marked) -> list[Marked]:
    """Return three pieces: leading marks such as bullets, the sentence, and trailing marks."""
    places, sketch = part.holes(), part.text
    if places:
        kept = (_NON_WORD_SPAN if s.hidden or s.role is Role.EMOJI else HOLE for s in part.spans)
        first, *rest = sketch.split(HOLE)
        sketch = first + "".join(mark + text for mark, text in zip(kept, rest, strict=True))
    start, end = _trim(sketch, 0, len(sketch))
    if start < end and (sketch[start] in _OPENERS or sketch[end - 1] in _CLOSERS):
        start, end = _trim(sketch, *_skip_brackets(sketch, start, end))
    return part.cut_around(start, end)


def _trim(sketch: str, start: int, end: int) -> tuple[int, int]:
    """Return `start` and `end`, moved inwards past spaces, bullets and the like."""
    lead = _LEADING.match(sketch, start, end)
    start = lead.end() if lead else start
    trail = _TRAILING.match(sketch, start, end)
    return start, trail.start() if trail else end


def _skip_brackets(sketch: str, start: int, end: int) -> tuple[int, int]:
    """Return `start` and `end`, moved inside enclosing brackets or an unpaired quote or bracket.

    The other half of an unpaired mark is in another sentence.
    """
    text = sketch[start:end]
    marks = sum(map(text.count, {*_OPENERS, *_CLOSERS}))
    if marks == 2 and text[0] + text[-1] in ("()", "[]"):
        return start + 1, end - 1
    if marks == 1:
        return (start + 1, end) if text[0] in _OPENERS else (start, end - 1)
    return start, end
