"""SubRip and WebVTT: the text of each cue, and nothing else."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.wrapping import unwrapped, wrapped
from nmt.spans.marked import Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.system.lines import plain_name
from nmt.text.sentences import sentence_starts

_TIME = r"\d++(?::\d++){1,3}(?:[,.]\d++)?"
_TIMING = re.compile(rf"[\s\ufeff]*+-?{_TIME}\s*+--?>\s*+-?{_TIME}")
_DAMAGED = re.compile(r"\s*+[\d:]{5,}+[,.]\d{3}\W{1,9}[\d:]{5,}+[,.]\d{3}")
_NUMBER = re.compile(r"[\s\ufeff]*+\d++\s*+$")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_TAG = re.compile(r"<(/?)([^\s<>.]*+)[^<>]*+>")
_NEW_SPEAKER = re.compile(
    r"\s*+(?:<v[ .]|(?:<[^<>]*+>|\{[^{}]*+\})*+\s*+(?:[-‐–—♪]|>>|&gt;|[A-Z][A-Z. ]{1,30}:|\[))"
)

Line = re.Match[str]


def edits(source: Source) -> Iterator[Edit]:
    is_vtt = plain_name(Path(source.name)).suffix.lower() == ".vtt"
    lines = list(re.finditer("(?m)^.*", source.text))
    timed = any(_TIMING.match(line[0]) for line in lines)
    if not timed and source.text.strip() and not source.text.startswith("WEBVTT"):
        raise source.fault(
            0,
            "no timing such as 00:00:01,000 --> 00:00:02,000. If this is plain text, name it .txt.",
        )
    for line in lines:
        if _DAMAGED.match(line[0]) and not _TIMING.match(line[0]):
            raise source.fault(line.start(), "a damaged timing. Put --> between its two times.")
    speech: list[Line] = []
    for line in _vtt_text(lines) if is_vtt else _srt_text(lines):
        if speech and not _continues(speech[-1], line, source.language):
            yield _edit(source, speech, is_vtt)
            speech = []
        speech.append(line)
    if speech:
        yield _edit(source, speech, is_vtt)


def _srt_text(lines: list[Line]) -> Iterator[Line]:
    """Yield the text lines of each cue, even after a blank line inside it, which players accept."""
    begun = False
    for index, line in enumerate(lines):
        if _TIMING.match(line[0]):
            begun = True
        elif begun and line[0].strip():
            timed = index + 1 < len(lines) and _TIMING.match(lines[index + 1][0])
            if not (timed and _NUMBER.match(line[0])):
                yield line


def _vtt_text(lines: list[Line]) -> Iterator[Line]:
    state = "between"
    for line in lines:
        if state == "timed" and line[0].isspace():  # automatic captions open with such a line
            state = "cue"
        elif not line[0].strip():
            state = "between"
        elif state == "between" and _NO_CUE.match(line[0]):
            state = "aside"
        elif _TIMING.match(line[0]):
            state = "timed"
        elif state in ("timed", "cue"):
            state = "cue"
            yield line


def _continues(before: Line, line: Line, language: str | None) -> bool:
    if line.start() != before.end() + 1 or _NEW_SPEAKER.match(line[0]):
        return False
    first, second = (_TAG.sub("", each[0]).strip() for each in (before, line))
    return not first.endswith("]") and len(first) + 1 not in sentence_starts(
        f"{first} {second}", language
    )


def _edit(source: Source, lines: list[Line], is_vtt: bool) -> Edit:
    def write(translation: Marked) -> str:
        rows = wrapped(translation, len(lines), lambda span: 0 if span.hidden else len(span.text))
        return "\n".join(row.render(_escaped if is_vtt else str) for row in rows)

    start, end = lines[0].start(), lines[-1].end()
    text = unwrapped(source.text[start:end])
    return Edit(start, end, [protect(*_vtt_pieces(text)) if is_vtt else protect(text)], write)


def _vtt_pieces(text: str) -> Iterator[TextOrSpan]:
    end = 0
    for tag in _TAG.finditer(text):
        yield html.unescape(text[end : tag.start()])
        role = Role.CLOSE if tag[1] else Role.OPEN if tag[2].isalpha() else Role.MARK
        yield Span(tag[0], Role.BREAK if tag[2] == "v" else role, tag[2], markup=True)
        end = tag.end()
    yield html.unescape(text[end:])


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
