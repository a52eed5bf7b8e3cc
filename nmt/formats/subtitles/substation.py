"""SubStation Alpha subtitles, .ass and .ssa: the text of each line of dialogue."""

import re
from collections.abc import Iterator

from nmt.formats.core.edits import Fact
from nmt.formats.core.format import IF_TEXT, Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.subtitles import cues
from nmt.formats.subtitles.cues import Cue, Line, Markup
from nmt.spans.marked import Role, Span, TextOrSpan

_FIELDS = (
    "layer",
    "start",
    "end",
    "style",
    "name",
    "marginl",
    "marginr",
    "marginv",
    "effect",
    "text",
)
_ROW = re.compile(r"(?!(?<=\\)[Nn])(?:\{[^{}]*+\}|[^\\]|\\(?![Nn]))++")
# Override tags, or a comment. After \p1, the text up to \p0 is a drawing.
_OVERRIDE = re.compile(
    r"(\{(?=[^{}]*?\\p[1-9])[^{}]*+\}(?:[^{}]|\{(?![^{}]*?\\p0)[^{}]*+\})*+(?:\{[^{}]*+\})?"
    r"|\{[^{}]*+\})"
)
_RESET = re.compile(r"\{(?:\\(?:r\w*+|[ibus]0?|[1-4]?c|f[sn]))++\}")
# The format has no escape for these.
_LOOKING_ALIKE = str.maketrans({"{": "(", "}": ")", "\\": "＼", "\xa0": "\\h"})

# A line; if it is dialogue, its fields; and where its spoken text starts.
_Event = tuple[Line, dict[str, str], int]


def read(source: Source) -> Reading:
    if source.text.strip() and not re.search(r"(?im)^\s*+\[(?:Events|Script Info)\]", source.text):
        raise source.error(0, "no [Events] section. ", *IF_TEXT)
    lines = list(_lines(source))
    found = (
        Cue(
            cues.seconds(fields.get("start", "")),
            cues.seconds(fields.get("end", "")),
            list(_ROW.finditer(source.text, start, line.end())),
            " ".join(fields.get(name, "") for name in ("layer", "style", "name")),
        )
        for line, fields, start in lines
        if fields
    )
    edits = cues.edits(source, found, Markup(_pieces, _escaped))
    return Reading.of_prose(edits, _facts(source, lines))


def _facts(source: Source, lines: list[_Event]) -> Iterator[Fact]:
    """Yield each line but for its spoken text, and that text's override tags."""
    for line, _, start in lines:
        yield Fact(line.start(), line.start(), source.text[line.start() : start])
        tags = _OVERRIDE.findall(source.text, start, line.end())
        yield from (Fact(start, line.end(), tag, may_repeat=True) for tag in tags)


def _lines(source: Source) -> Iterator[_Event]:
    names, in_events = [*_FIELDS], False
    for line in re.finditer("(?m)^.*", source.text):
        kind, _, rest = line[0].strip().lower().partition(":")
        if kind.startswith("[") and kind.endswith("]"):
            in_events = kind == "[events]"
        elif in_events and kind == "format":
            names = [name.strip() for name in rest.split(",")]
        if not (in_events and kind == "dialogue"):
            yield line, {}, line.end()
            continue
        values = line[0].partition(":")[2].split(",", len(names) - 1)
        if len(values) < len(names) or names[-1] != "text":
            raise source.error(
                line.start(), f"the line needs the {len(names)} fields of Format, with Text last."
            )
        yield line, dict(zip(names, values, strict=True)), line.end() - len(values[-1])


def _pieces(text: str) -> Iterator[TextOrSpan]:
    """A tag and the reset after it enclose words. Any other tag only marks a place."""
    parts = _OVERRIDE.split(text)
    resets = [bool(_RESET.fullmatch(part)) for part in parts]
    for index, part in enumerate(parts):
        if index % 2 == 0:
            yield part.replace("\\h", "\xa0")
        elif resets[index]:
            yield Span(part, Role.CLOSE, "style", markup=True)
        else:
            role = Role.OPEN if any(resets[index + 2 : index + 3]) else Role.MARK
            yield Span(part, role, "style", markup=True)


def _escaped(text: str) -> str:
    return text.translate(_LOOKING_ALIKE)


ASS = Format("ass", "ass ssa", read)
