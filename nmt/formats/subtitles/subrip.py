"""SubRip and WebVTT: the text of each cue, and nothing else."""

import html
import re
from collections.abc import Iterator
from itertools import groupby

from nmt.formats.core.edits import Fact
from nmt.formats.core.format import IF_TEXT, Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.subtitles import cues
from nmt.formats.subtitles.cues import Cue, Line, Markup
from nmt.spans.marked import FOOTNOTE, Role, Span, TextOrSpan
from nmt.spans.protection import placeholders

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


def read(source: Source) -> Reading:
    lines = list(re.finditer("(?m)^.*", source.text))
    timed = any(_TIMING.match(line[0]) for line in lines)
    if not timed and source.text.strip() and not source.text.startswith("WEBVTT"):
        raise source.error(0, "no timing such as 00:00:01,000 --> 00:00:02,000. ", *IF_TEXT)
    for line in lines:
        if _DAMAGED.match(line[0]) and not _TIMING.match(line[0]):
            raise source.error(
                line.start(), "a damaged timing. Write it as in 00:00:01,000 --> 00:00:02,000."
            )
    markup = Markup(_vtt_pieces, _escaped) if source.format is VTT else Markup()
    found = list(_cues(source, lines))
    edits = cues.edits(source, (_cue(*each) for each in found), markup)
    return Reading.of_prose(edits, _facts(source, lines, [cue for _, cue in found]))


def _cue(timing: Line, lines: list[Line]) -> Cue:
    start, end = map(cues.seconds, re.findall(_TIME, timing[0])[:2])
    return Cue(
        start, end, [row for line in lines for row in _ROW.finditer(line.string, *line.span())]
    )


def _facts(source: Source, lines: list[Line], cue_texts: list[list[Line]]) -> Iterator[Fact]:
    """Yield the tags of each cue's text, and every other line whole."""
    spoken: set[int] = set()
    for cue in cue_texts:
        spoken.update(line.start() for line in cue)
        start, end = cue[0].start(), cue[-1].end()
        text = source.text[start:end]
        # Tags that enclose each row come once for each. Some players take any line with an arrow
        # for a timing.
        yield Fact(start, end, "-->" in text)
        tags = [tag[0] for tag in _TAG.finditer(text)] if source.format is VTT else []
        rest = _TAG.sub(" ", text) if tags else text
        for tag in *sorted(tags), *placeholders(rest, ""):
            yield Fact(start, end, tag, may_repeat=True)
    others = (line for line in lines if line.start() not in spoken)
    yield from (Fact(line.start(), line.start(), line[0]) for line in others)


def _cues(source: Source, lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Yield the timing and the text lines of each cue."""
    found = _vtt_text(lines) if source.format is VTT else _srt_text(lines)
    for timing, cue in groupby(found, key=lambda pair: pair[0]):
        yield lines[timing], [line for _, line in cue]


def _srt_text(lines: list[Line]) -> Iterator[tuple[int, Line]]:
    """Yield each text line with its timing's index; even after a blank line, as players do."""
    cue = -1
    for index, line in enumerate(lines):
        if _TIMING.match(line[0]):
            cue = index
        elif (
            cue >= 0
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
            cue, state = index, "cue"
        elif state == "cue":
            yield cue, line


def _is_timing(lines: list[Line], index: int) -> bool:
    return index < len(lines) and bool(_TIMING.match(lines[index][0]))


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


SRT = Format("srt", "srt", read)
VTT = Format("vtt", "vtt", read)
