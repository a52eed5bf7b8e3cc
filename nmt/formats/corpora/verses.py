"""Pair two translations in USFM by book, chapter and verse."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import median

from nmt.errors import NmtError, counted
from nmt.formats.core.document import read_source
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import unwrapped
from nmt.formats.corpora.pairs import CorpusOptions, PlacedPair
from nmt.formats.kinds import format_of, head_of
from nmt.formats.markup.usfm import NO_BREAK_SPACE, OPTIONAL_BREAK, USFM
from nmt.formats.markup.usfm_blocks import LITERAL_ASIDES, Block, Content, Kind, read_blocks
from nmt.text.languages import code_of
from nmt.text.scripts import has_letters

log = logging.getLogger(__name__)

_MOST_NAMED = 8
_LONGEST_RANGE = 200  # of verses; the longest chapter has 176

# The evidence of lengths, in natural logarithms of likelihood.
_SPREAD = 0.2  # of the logarithm of the ratio between a verse's length and its translation's
_WORST_MISFIT = 4.0  # so that one free rendering proves nothing
_UNRELATED_MISFIT = 1.2  # a translation usually has less, and another verse more
_PROOF = 3.0  # that verses match, where there is reason to doubt it
_PROOF_OF_SHIFT = 14.0  # where there is none


@dataclass
class _Verse:
    label: str  # as it is written, such as 3-4a
    numbers: set[int]
    file: str
    line: int
    text: str = ""
    is_damaged: bool = False  # a footnote is not closed, or its number is there twice


_Book = dict[int, list[_Verse]]  # by chapter
_Group = tuple[list[_Verse], list[_Verse]]  # the same verses on both sides


class VersePair(PlacedPair):
    target_file: str
    source_lines: range  # from that of the first verse's number to that of the last's
    target_lines: range

    @classmethod
    def of(cls, left: list[_Verse], right: list[_Verse]) -> "VersePair":
        pair = cls((_text(left), _text(right)))
        pair.file, pair.line, pair.target_file = left[0].file, left[0].line, right[0].file
        pair.source_lines, pair.target_lines = (
            range(side[0].line, side[-1].line + 1) for side in (left, right)
        )
        return pair


def is_usfm(path: Path) -> bool:
    """Go by the file's name, or else by its first lines."""
    if format := format_of(path):
        return format is USFM
    return bool(re.match(r"\s*\\id [A-Z1-6]{3}\s(?s:.*)\\v \d", head_of(path)))


def read_verses(
    sources: Sequence[Path], targets: Sequence[Path], options: CorpusOptions
) -> Iterator[VersePair]:
    """Yield each verse that both sides have. Verses that either has merged make one pair."""
    options.found(code_of(options.source), code_of(options.target))
    originals, translations = (_books(paths, options.encoding) for paths in (sources, targets))
    name = str(targets[0] if len(targets) == 1 else targets[0].parent) if targets else "the target"
    codes = [code for code in originals if code in translations]
    if not codes:
        listed = (_listed([*side]) or "none" for side in (originals, translations))
        raise NmtError(
            "The two sides have no book in common: the source has {}, and {name} has {}. Check the "
            "files, and the \\id on their first lines.".format(*listed, name=name)
        )
    if lone := [code for code in originals | translations if code not in codes]:
        log.info(f"{name}: left out the books that only one side has: {_listed(lone)}.")
    lacking, doubted, chapters = 0, 0, []
    for code in codes:
        original, translation = originals[code], translations[code]
        numbering = _Numbering(original, translation)
        for chapter in sorted(original.keys() | translation.keys()):
            groups = _groups(original.get(chapter, []), translation.get(chapter, []))
            whole = [group for group in groups if _is_whole(group)]
            sure = [each for each in whole if _last(each[0]) <= numbering.last_sure(chapter)]
            lacking += sum(_has_text(a + b) for a, b in groups) - len(whole)
            doubted += len(whole) - len(sure)
            chapters += [f"{code} {chapter}".strip()] if len(sure) < len(whole) else []
            for left, right in sure:
                yield VersePair.of(left, right)
    if lacking:
        log.info(f"{name}: left out {counted(lacking, 'verse')} that one side lacks.")
    if doubted:
        log.warning(
            f"{name}: left out {counted(doubted, 'verse')} that the two sides may number "
            f"differently, in {_listed(chapters)}. To use them, give both the same numbers."
        )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(name or "a book with no \\id" for name in names[:_MOST_NAMED]) + more


def _books(paths: Sequence[Path], encoding: str) -> dict[str, _Book]:
    """A file may hold several books, or one chapter of one."""
    books: defaultdict[str, _Book] = defaultdict(dict)
    for path in paths:
        for code, chapter, verse in _verses(read_source(path, USFM, encoding)):
            verses = books[code].setdefault(chapter, [])
            if verses and verses[0].file != verse.file:
                raise NmtError(
                    f"{verses[0].file} and {verse.file} both have {code} {chapter}. Give one "
                    "translation for each side."
                )
            verses.append(verse)
    for verses in (verses for book in books.values() for verses in book.values()):
        labels = Counter(verse.label for verse in verses)
        for verse in verses:
            if labels[verse.label] > 1:
                _leave_out(verse, "its chapter has its number twice")
    return books


def _verses(source: Source) -> Iterator[tuple[str, int, _Verse]]:
    """Yield each verse with its book and chapter. Its text grows until the next is yielded."""
    code, chapter, verse = "", 1, None
    for block in read_blocks(source):
        marker = block.marker
        if marker.name == "id":
            code, chapter, verse = _plain_text(source, block)[:3].upper(), 1, None
        elif marker.name == "c" and marker.number:
            chapter, verse = _numbers(marker.number)[0], None
        elif marker.name == "v":
            numbers = {*_numbers(marker.number)}
            verse = _Verse(marker.number, numbers, source.name, source.line(marker.start))
            if numbers:
                yield code, chapter, verse
            else:
                _leave_out(verse, "it has no number")
        if verse and block.content in (Content.PROSE, Content.POETRY):
            verse.text = unwrapped(f"{verse.text}\n{_plain_text(source, block)}".strip())
            if any(token.kind is Kind.NOTE and not token.is_closed for token in block.tokens):
                _leave_out(verse, "a note in it is never closed")


def _leave_out(verse: _Verse, reason: str) -> None:
    verse.is_damaged = True
    log.warning(f"{verse.file}, line {verse.line}: this verse is left out, since {reason}.")


def _numbers(label: str) -> list[int]:
    """Return 3, 4 and 5 for `3b-5`."""
    ranges = ([int(n) for n in re.findall(r"\d{1,4}", part)] for part in label.split(","))
    return [n for ends in ranges if ends for n in range(min(ends), max(ends) + 1)[:_LONGEST_RANGE]]


def _plain_text(source: Source, block: Block) -> str:
    parts = []
    for token in block.tokens:
        is_word = token.kind is Kind.LITERAL and token.name not in LITERAL_ASIDES
        texts = token.inner if is_word else [token] if token.kind is Kind.TEXT else []
        parts += [source.text[each.start : each.end] for each in texts]
    text = OPTIONAL_BREAK.sub("\n", NO_BREAK_SPACE.sub("\xa0", "".join(parts)))
    return re.sub(r"[ \t]+", " ", unwrapped(text)).strip()


def _groups(left: list[_Verse], right: list[_Verse]) -> list[_Group]:
    """Gather the verses whose numbers overlap, as 1-2 does with 1, 2a and 2b."""
    verses = [(side, verse) for side, own in enumerate((left, right)) for verse in own]
    groups: list[_Group] = []
    reached = -1
    for side, verse in sorted(verses, key=lambda each: min(each[1].numbers)):
        if min(verse.numbers) > reached:
            groups.append(([], []))
        groups[-1][side].append(verse)
        reached = max(reached, *verse.numbers)
    return [(_as_written(own), _as_written(other)) for own, other in groups]


def _as_written(verses: list[_Verse]) -> list[_Verse]:
    return sorted(verses, key=lambda verse: verse.line)


def _is_whole(group: _Group) -> bool:
    if any(verse.is_damaged for side in group for verse in side):
        return False
    left, right = ({n for v in side if has_letters(v.text) for n in v.numbers} for side in group)
    return bool(left) and left == right


def _has_text(verses: list[_Verse]) -> bool:
    return any(has_letters(verse.text) for verse in verses)


def _text(verses: list[_Verse]) -> str:
    return unwrapped("\n".join(verse.text for verse in verses).strip())


def _last(verses: list[_Verse]) -> int:
    return max((max(verse.numbers) for verse in verses), default=0)


class _Numbering:
    """Judges by their lengths whether verses with the same numbers are the same verses.

    Traditions differ in whether a psalm's title is a verse, and in where a chapter ends. The two
    sides of such a chapter mostly end at different numbers, but so do those of an unfinished one.
    """

    def __init__(self, original: _Book, translation: _Book) -> None:
        chapters = original.keys() & translation.keys()
        self._lengths = {c: (_lengths(original[c]), _lengths(translation[c])) for c in chapters}
        self._surplus = {c: _last(translation[c]) - _last(original[c]) for c in chapters}
        ratios = [
            right[number] - left[number]
            for left, right in self._lengths.values()
            for number in left.keys() & right.keys()
        ]
        self._usual_ratio = median(ratios or [0.0])
        # As between the Hebrew and the Greek Psalms, in which the chapters themselves are shifted.
        self._are_most_uneven = sum(map(bool, self._surplus.values())) > max(len(chapters) / 2, 2)
        self._last_sure = {chapter: self._judge(chapter) for chapter in chapters}

    def last_sure(self, chapter: int) -> float:
        """Return the number up to which a chapter's verses can be paired."""
        return self._last_sure[chapter]

    def _judge(self, chapter: int) -> float:
        left, right = self._lengths[chapter]
        numbers, surplus = sorted(left.keys() & right.keys()), self._surplus[chapter]

        def misfit(number: int, shift: int) -> float:
            if number + shift not in right:
                return _UNRELATED_MISFIT
            deviation = (right[number + shift] - left[number] - self._usual_ratio) / _SPREAD
            return min(deviation**2 / 2, _WORST_MISFIT)

        def support(shift: int) -> list[float]:
            """For each count of verses from the start, how much better they fit unshifted."""
            return [0.0, *accumulate(misfit(n, shift) - misfit(n, 0) for n in numbers)]

        if surplus or self._are_most_uneven:
            fit = accumulate(_UNRELATED_MISFIT - misfit(number, 0) for number in numbers)
            if max(fit, default=0) < _PROOF:
                return -1
        if not surplus:
            falls = (
                peak - each
                for sums in map(support, (-2, -1, 1, 2))
                for peak, each in zip(accumulate(sums, max), sums, strict=True)
            )
            return math.inf if max(falls) < _PROOF_OF_SHIFT else -1
        # A shift begins where the support for none peaks. The verse before that may be a split one.
        step = 1 if surplus > 0 else -1
        supports = [support(shift) for shift in {step, surplus}]
        for count in range(len(numbers) - 1, 0, -1):
            if all(max(s[count + 1 :]) - max(s[: count + 1]) >= _PROOF for s in supports):
                return numbers[count - 1]
        return -1


def _lengths(verses: list[_Verse]) -> dict[int, float]:
    """Return the logarithm of each verse's length. Merged verses have none of their own."""
    lengths = Counter[int]()
    for verse in verses:
        lengths[min(verse.numbers)] += len(verse.text)
    merged = {number for verse in verses if len(verse.numbers) > 1 for number in verse.numbers}
    return {n: math.log(length) for n, length in lengths.items() if length and n not in merged}
