"""Cut a page or a subtitle file into passages, and find each again in an edited translation.

A passage is a line of the source; or several lines, if one text runs across them. Its entry has a
digest for each line that it became, so the output is matched line by line, whatever its format.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from nmt.files.records import NONE, Entry, digest, words_of
from nmt.files.updating.matching import gaps, match_in_order
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit

# A line takes the blank lines after it along. HTML may have a whole page on one line.
_LINE_END = re.compile(r"(?:\n|</(?:p|li|h[1-6]|div|td|th|title)>)(?:[ \t]*+\n)*+")
_ENDS_PARAGRAPH = "."  # after the digest of a line that a blank one follows


@dataclass
class Passage:
    start: int
    end: int
    edits: list[Edit] = field(default_factory=list)  # the outermost that have texts
    source: str = ""  # digests, as in an entry
    words: str = ""


@dataclass
class Held:
    """What the output has now for one entry."""

    lines: list[int] = field(default_factory=list)  # as indices
    is_edited: bool = False
    added: list[int] = field(default_factory=list)  # the lines that a person has put after it
    is_tangled: bool = False  # its lines cannot be told from its neighbours', or from added ones


def outermost(edits: Sequence[Edit]) -> Iterator[Edit]:
    end = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.start >= end:
            end = edit.end
            yield edit


def passages_of(document: Document) -> list[Passage]:
    text = document.source.text
    # The ranges that translating rewrites. No passage may end inside one.
    rewritten = [
        (start, end, edit)
        for edit in outermost(document.edits)
        for start, end in edit.rewritten_ranges()
    ]
    starts = [start for start, _, _ in rewritten]

    def is_free(place: int) -> bool:
        index = bisect_right(starts, place - 1) - 1
        return index < 0 or rewritten[index][1] <= place

    cuts = sorted({0, *filter(is_free, (end.end() for end in _LINE_END.finditer(text))), len(text)})
    passages = []
    for start, end in pairwise(cuts):
        own = rewritten[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]
        own = [each for each in own if each[2].texts]
        edges = [start, *(place for each in own for place in each[:2]), end]
        # Layout and text take turns. A cue's share depends on the rest of its sentence too.
        parts = [text[one:other] for one, other in pairwise(edges)]
        parts[-1] = parts[-1].rstrip()
        around = [t.render() for _, _, edit in own if edit.joints for t in edit.texts]
        words = [*parts[::2], *map(words_of, parts[1::2] + around)]
        words += (span for _, _, edit in own for span in exact_spans(edit))
        digests = digest("\0".join(parts + around)), digest("\0".join(words)) if own else NONE
        passages.append(Passage(start, end, [edit for _, _, edit in own], *digests))
    return passages


def exact_spans(edit: Edit) -> list[str]:
    """In a link, a path or an identifier, another case or one underscore less is a real change."""
    return [span.text for text in edit.texts for span in text.spans if span.text.strip()]


def lines_of(text: str) -> list[str]:
    cuts = sorted({0, *(end.end() for end in _LINE_END.finditer(text)), len(text)})
    return [text[start:end] for start, end in pairwise(cuts)]


def line_digest(line: str) -> str:
    return digest(line.rstrip("\n")) + (_ENDS_PARAGRAPH if line.count("\n") > 1 else "")


def target_of(digests: Sequence[str]) -> str:
    return ",".join(digests) or NONE


def find_entries(entries: Sequence[Entry], digests: Sequence[str]) -> tuple[list[int], list[Held]]:
    """Return the lines that have been added before all others, and what each entry has become."""
    written = [
        (i, each) for i, e in enumerate(entries) if e.target != NONE for each in e.target.split(",")
    ]
    owners, before = [index for index, _ in written], [each for _, each in written]
    partners = match_in_order(
        *([d.rstrip(_ENDS_PARAGRAPH) for d in side] for side in (digests, before))
    )
    held, opening = [Held() for _ in entries], list[int]()
    for line, earlier in partners.items():
        held[owners[earlier]].lines.append(line)
    for new, old in gaps(partners, len(digests), len(before)):
        if not old:
            is_inside = 0 < old.start < len(owners) and owners[old.start - 1] == owners[old.start]
            if not is_inside:
                (held[owners[old.start - 1]].added if old.start else opening).extend(new)
                continue
            held[owners[old.start]].is_edited = True
            held[owners[old.start]].lines += new
            continue
        sides = _paragraphs(new, digests), _paragraphs(old, before)
        for lines, earlier_lines in (
            zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else [(new, old)]
        ):
            _share(
                lines, [held[owners[each]] for each in earlier_lines], len(sides[0]) > len(sides[1])
            )
    for each in held:
        each.lines.sort()
    return opening, held


def _paragraphs(lines: range, digests: Sequence[str]) -> list[range]:
    ends = (line + 1 for line in lines if digests[line].endswith(_ENDS_PARAGRAPH))
    return [range(*edges) for edges in pairwise(sorted({lines.start, *ends, lines.stop}))]


def _share(lines: range, owners: list[Held], has_more_paragraphs: bool) -> None:
    """Give edited lines to the entries that had the lines which they replace."""
    distinct = [next(group) for _, group in groupby(owners, id)]
    is_line_for_line = len(lines) == len(owners) and not has_more_paragraphs
    for line, owner in zip(
        lines, owners if is_line_for_line else owners[:1] * len(lines), strict=True
    ):
        owner.lines.append(line)
    for owner in distinct:
        owner.is_edited = True
        owner.is_tangled |= (
            bool(lines) and not is_line_for_line and (len(distinct) > 1 or has_more_paragraphs)
        )
