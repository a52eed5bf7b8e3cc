"""SubRip and WebVTT: the text of each cue, and nothing else."""

import html
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

import regex

from nmt.formats.documents.edits import Edit, Fact, Source
from nmt.formats.documents.wrapping import unwrapped, wrapped
from nmt.spans.marked import FOOTNOTE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import placeholders, protect
from nmt.text.sentences import sentence_starts

_TIME = r"-?\d++(?: ?: ?\d++){1,3}(?: ?[,.] ?\d++)?"
_FULL_TIME = r"\d++:\d++(?::\d++(?:[,.]\d++)?|[,.]\d++)"
# Players accept a short arrow too, but "10:30 -> 11:00" is text.
_TIMING = re.compile(
    rf"[\s\ufeff]*+(?:{_TIME}\s*+-->\s*+{_TIME}|{_FULL_TIME}\s*+->\s*+{_FULL_TIME})"
)
_DAMAGED = re.compile(
    r"\s*+[\d:]{5,}+[,.]\d{3}\W{1,9}[\d:]{5,}+[,.]\d{3}|\s*+\d\w*+:\S*+ ?\S*+\s*+-->"
)
_NUMBER = re.compile(r"[\s\ufeff]*+\d++\s*+$")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_ROW = re.compile(r"(?!(?<=\\)N)(?:[^\\\n]|\\(?!N))++")  # \N breaks a line too
_TAG = re.compile(r"<(/?)([^\s<>.]*+)[^<>]*+>")
_VTT_SPAN = re.compile(rf"(?P<reading><rt>[^<>]*+(?:</rt>)?)|{_TAG.pattern}")
_STYLES = r"(?:<[^<>]*+>|\{[^{}]*+\})*+"
_LABEL = (
    r"(?!WARNING|DANGER|CAUTION|NOTE:)\p{Lu}[\p{Lu}.'’-]{1,20}+(?: [\p{Lu}\d.'’#-]{1,20}+)?"
    r"(?: \([^()]{1,30}+\))?:(?!\S)"
)
_NEW_SPEAKER = regex.compile(rf"\s*+(?:<v[ .]|{_STYLES}\s*+(?:[-‐–—]|>>|&gt;|{_LABEL}|\[))")
_SPEAKER = regex.compile(rf"{_STYLES}[-‐–—>\s]*+(?:&gt;\s*+)*+({_LABEL})")
_STYLED_ROW = re.compile(
    r"((?:\{[^{}]*+\})*+)((?:<[^/<>][^<>]*+>)++)([^<>]++)((?:</[^<>]++>)++)\s*+"
)
_MUSIC = re.compile("[♪♫]")

Line = re.Match[str]


def edits(source: Source) -> Iterator[Edit]:
    lines = list(re.finditer("(?m)^.*", source.text))
    timed = any(_TIMING.match(line[0]) for line in lines)
    if not timed and source.text.strip() and not source.text.startswith("WEBVTT"):
        raise source.fault(
            0,
            "no timing such as 00:00:01,000 --> 00:00:02,000. If this is plain text, give "
            "--format text.",
        )
    for line in lines:
        if _DAMAGED.match(line[0]) and not _TIMING.match(line[0]):
            raise source.fault(
                line.start(), "a damaged timing. Write it as in 00:00:01,000 --> 00:00:02,000."
            )
    for cue in _cues(source, lines):
        rows = [
            row
            for line in cue
            for row in _ROW.finditer(source.text, *line.span())
            if row[0].strip()
        ]
        is_song = any(_MUSIC.search(row[0]) for row in rows)
        speeches: list[list[Line]] = []
        for row in rows:
            if speeches and not is_song and _continues(speeches[-1][-1], row, source.language):
                speeches[-1].append(row)
            else:
                speeches.append([row])
        yield from (_edit(source, speech) for speech in speeches)


def facts(source: Source) -> Iterator[Fact]:
    """Yield the tags of each cue's text, and every other line whole."""
    lines = list(re.finditer("(?m)^.*", source.text))
    spoken: set[int] = set()
    for cue in _cues(source, lines):
        spoken.update(line.start() for line in cue)
        start, end = cue[0].start(), cue[-1].end()
        text = source.text[start:end]
        # As a set, since tags that enclose each row come once for each. Some players take any line
        # with an arrow for a timing.
        yield Fact(start, end, (frozenset(placeholders(text, "")), "-->" in text))
    others = (line for line in lines if line.start() not in spoken)
    yield from (Fact(line.start(), line.start(), line[0]) for line in others)


def _cues(source: Source, lines: list[Line]) -> Iterator[list[Line]]:
    """Yield the text lines of each cue."""
    found = _vtt_text(lines) if source.format == "vtt" else _srt_text(lines)
    return ([line for _, line in cue] for _, cue in groupby(found, key=lambda pair: pair[0]))


def _srt_text(lines: list[Line]) -> Iterator[tuple[int, Line]]:
    """Yield each text line with its cue's number; even after a blank line, which players accept."""
    cue = 0
    for index, line in enumerate(lines):
        if _TIMING.match(line[0]):
            cue += 1
        elif (
            cue
            and line[0].strip()
            and not (_NUMBER.match(line[0]) and _is_timing(lines, index + 1))
        ):
            yield cue, line


def _vtt_text(lines: list[Line]) -> Iterator[tuple[int, Line]]:
    cue, state = 0, "between"
    for index, line in enumerate(lines):
        if not line[0].strip():
            # Only an empty line ends a cue; but editors leave spaces in the line before the next.
            next_line = lines[index + 1][0] if index + 1 < len(lines) else ""
            if not line[0] or _is_timing(lines, index + 2) or _NO_CUE.match(next_line):
                state = "between"
        elif _TIMING.match(line[0]):
            cue, state = cue + 1, "cue"
        elif state == "cue":
            yield cue, line


def _is_timing(lines: list[Line], index: int) -> bool:
    return index < len(lines) and bool(_TIMING.match(lines[index][0]))


def _continues(before: Line, row: Line, language: str | None) -> bool:
    """Return whether `row` goes on with the sentence of the row before."""
    if row.string[before.end() : row.start()] not in ("\n", "\\N") or _NEW_SPEAKER.match(row[0]):
        return False
    styled = [_STYLED_ROW.fullmatch(each[0]) for each in (before, row)]
    if styled[0] and styled[1] and styled[0][2] != styled[1][2]:  # each speaker has a colour
        return False
    first, second = (_TAG.sub("", each[0]).strip() for each in (before, row))
    starts = sentence_starts(f"{first} {second}", language)
    return not first.endswith("]") and len(first) + 1 not in starts


def _edit(source: Source, rows: list[Line]) -> Edit:
    """Translate the rows as one text, and wrap that into as many rows again."""
    is_vtt, texts = source.format == "vtt", [row[0] for row in rows]
    breaks = [source.text[one.end() : other.start()] for one, other in pairwise(rows)]
    lead = opening = closing = ""
    styled = [found for text in texts if (found := _STYLED_ROW.fullmatch(text))]
    if len(styled) == len(rows) > 1 and not any(found[1] for found in styled[1:]):
        (lead, opening, _, closing), texts = styled[0].groups(), [found[3] for found in styled]

    def write(translation: Marked) -> str:
        new = wrapped(translation, len(rows), lambda span: 0 if span.hidden else len(span.text))
        written = (opening + row.render(_escaped if is_vtt else str) + closing for row in new)
        return "".join(map(str.__add__, [lead, *breaks], written))

    text = unwrapped("\n".join(texts))
    parts: list[TextOrSpan] = [text]
    if speaker := _SPEAKER.match(text):
        label = Span(speaker[1], Role.BREAK, markup=True)
        parts = [text[: speaker.start(1)], label, text[speaker.end() :]]
    pieces = (
        p
        for part in parts
        for p in (_vtt_pieces(part) if is_vtt and isinstance(part, str) else [part])
    )
    return Edit(rows[0].start(), rows[-1].end(), [protect(*pieces)], write)


def _vtt_pieces(text: str) -> Iterator[TextOrSpan]:
    end = 0
    for tag in _VTT_SPAN.finditer(text):
        yield html.unescape(text[end : tag.start()])
        reading, closes, name = tag.groups()
        if reading:  # how to say the word before it, which is of no use for its translation
            yield Span(tag[0], Role.CLOSE, FOOTNOTE, markup=True)
        else:
            role = Role.CLOSE if closes else Role.OPEN if name.isalpha() else Role.MARK
            yield Span(tag[0], Role.BREAK if name == "v" else role, name, markup=True)
        end = tag.end()
    yield html.unescape(text[end:])


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
