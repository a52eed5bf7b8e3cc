"""What all subtitle formats share: join rows and cues into sentences, and share those out again."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import regex

from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import outside_tags, split_in_proportion, unwrapped, wrapped
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan, joined, partners
from nmt.spans.protection import protect
from nmt.text.scripts import has_letters, joins_closely
from nmt.text.sentences import sentence_starts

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
_TAGS = re.compile(r"<[^<>]*+>|\{[^{}]*+\}")
_VOICE = re.compile(r"\s*+<v[ .][^<>]*+>")
_ENDS_SENTENCE = regex.compile(r"(?r)[\p{STerm}…:\])♪♫—–-][\s\"'”’»」]*")
_ELLIPSIS = "...", "…"
_TITLES = "Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "Sr.", "Sra."  # a name follows
_LONGEST_PAUSE, _SHORT_PAUSE = 3.0, 0.5  # seconds between two cues of one sentence
_MOST_CUES = 6  # without a sentence's end, as in automatic captions

Line = re.Match[str]


@dataclass(frozen=True)
class Cue:
    start: float  # in seconds
    end: float
    rows: list[Line]
    voice: str = ""  # cues of different voices share no sentence


@dataclass(frozen=True)
class Markup:
    """How a format writes a cue's text."""

    pieces: Callable[[str], Iterable[TextOrSpan]] = lambda text: [text]
    escape: Callable[[str], str] = str


def edits(source: Source, cues: Iterable[Cue], markup: Markup) -> Iterator[Edit]:
    speeches = [speech for cue in cues for speech in _speeches(source, cue, markup)]
    ended = sum(bool(_ENDS_SENTENCE.match(speech.words)) for speech in speeches)
    is_punctuated = ended >= len(speeches) / 4
    passages: list[list[_Speech]] = []
    unbroken = 0  # the cues since a sentence last ended
    for before, speech in zip([None, *speeches], speeches, strict=False):
        if before and unbroken < _MOST_CUES and speech.continues(before, is_punctuated):
            passages[-1].append(speech)
            unbroken = 1 if sentence_starts(speech.words, source.language) else unbroken + 1
        else:
            passages.append([speech])
            unbroken = 1
    for first, *rest in passages:
        if rest:
            yield _passage_edit(source, [first, *rest])
        else:
            yield Edit(first.rows[0].start(), first.rows[-1].end(), [first.text], first.written)


class _Speech:
    """The rows of one cue that are translated as one text, and wrapped into as many rows again."""

    def __init__(self, cue: Cue, rows: list[Line], markup: Markup) -> None:
        self.cue, self.rows, self._escape = cue, rows, markup.escape
        texts = [row[0] for row in rows]
        self._lead = self._opening = self._closing = ""
        styled = [found for text in texts if (found := _STYLED_ROW.fullmatch(text))]
        if len(styled) == len(rows) > 1 and not any(found[1] for found in styled[1:]):
            self._lead, self._opening, _, self._closing = styled[0].groups()
            texts = [found[3] for found in styled]
        text = unwrapped("\n".join(texts))
        pieces = list(markup.pieces(text))
        if speaker := _SPEAKER.match(text):
            before, after = map(markup.pieces, (text[: speaker.start(1)], text[speaker.end() :]))
            pieces = [*before, Span(speaker[1], Role.BREAK, markup=True), *after]
        self.text = protect(*pieces)
        self.words = _TAGS.sub("", text).strip()
        self.before, self.core, self.after = _split_off_margins(self.text)

    def written(self, translation: Marked) -> str:
        rows = wrapped(translation, len(self.rows), _width)
        texts = (self._opening + row.render(self._escape) + self._closing for row in rows)
        breaks = (one.string[one.end() : other.start()] for one, other in pairwise(self.rows))
        return "".join(map(str.__add__, [self._lead, *breaks], texts))

    def continues(self, before: "_Speech", is_punctuated: bool) -> bool:
        """Return whether this goes on with a sentence that the cue before has left open."""
        pause = self.cue.start - before.cue.end
        if before.cue is self.cue or not -_SHORT_PAUSE <= pause <= _LONGEST_PAUSE:
            return False
        if self._voice != before._voice or not (self._can_be_cut and before._can_be_cut):
            return False
        if _NEW_SPEAKER.match(_VOICE.sub("", self.rows[0][0])):
            return False
        first = self.words.lstrip(".…\"'“‘«¿¡ ")[:1]
        if before.words.endswith(_TITLES):
            return True
        if _ENDS_SENTENCE.match(before.words):
            return before.words.endswith(_ELLIPSIS) and first.islower()
        if first.islower() or before.words.endswith((",", "，", "、", "،")):
            return True
        # A name or a sign looks like the start of a sentence, and a title has no full stop.
        return is_punctuated and pause <= _SHORT_PAUSE and not before.words.istitle()

    @property
    def _voice(self) -> tuple[str, str, str]:
        named = _VOICE.match(self.rows[0][0])
        styles = "".join(span.text for span in self.before.spans if span.role is Role.OPEN)
        return self.cue.voice, named[0] if named else "", self._opening + styles

    @property
    def _can_be_cut(self) -> bool:
        """A song, or a line with marks such as karaoke's timings, stays in its cue."""
        paired = partners(self.core.spans)
        unpaired = (span for index, span in enumerate(self.core.spans) if index not in paired)
        has_marks = any(span.hidden or span.role is Role.BREAK for span in unpaired)
        return has_letters(self.core.text) and not (has_marks or _MUSIC.search(self.words))


def _width(span: Span) -> int:
    return 0 if span.hidden else len(span.text)


def _speeches(source: Source, cue: Cue, markup: Markup) -> Iterator[_Speech]:
    rows = [row for row in cue.rows if row[0].strip()]
    is_song = any(_MUSIC.search(row[0]) for row in rows)
    groups: list[list[Line]] = []
    for row in rows:
        if groups and not is_song and _continues(groups[-1][-1], row, source.language):
            groups[-1].append(row)
        else:
            groups.append([row])
    return (_Speech(cue, group, markup) for group in groups)


def _continues(before: Line, row: Line, language: str | None) -> bool:
    """Return whether `row` goes on with the sentence of the row before."""
    between = row.string[before.end() : row.start()]
    if between not in ("\n", "\\N", "\\n") or _NEW_SPEAKER.match(row[0]):
        return False
    styled = [_STYLED_ROW.fullmatch(each[0]) for each in (before, row)]
    if styled[0] and styled[1] and styled[0][2] != styled[1][2]:  # each speaker has a colour
        return False
    first, second = (_TAGS.sub("", each[0]).strip() for each in (before, row))
    starts = sentence_starts(f"{first} {second}", language)
    return not first.endswith("]") and len(first) + 1 not in starts


def _split_off_margins(text: Marked) -> list[Marked]:
    """Return the tags, dash and label that open a speech; its words; and the tags that close it."""
    spans = iter(text.spans)
    sketch = re.sub(
        HOLE, lambda _: "x" if next(spans).role in (Role.WORD, Role.EMOJI) else " ", text.text
    )
    start, end = len(sketch) - len(sketch.lstrip(" -‐–—>")), len(sketch.rstrip())
    return text.cut_around(min(start, end), end)


def _passage_edit(source: Source, speeches: list[_Speech]) -> Edit:
    """Translate each sentence whole, and give each cue as large a share of it as it had."""
    cores = [speech.core for speech in speeches]
    for index in range(1, len(cores)):  # the dots that only say that the sentence goes on
        cores[index] = replace(cores[index], text=cores[index].text.lstrip(".… "))
        if cores[index - 1].text.endswith(_ELLIPSIS):
            cores[index - 1] = replace(cores[index - 1], text=cores[index - 1].text.rstrip(".… "))
    spaced = _spaced(cores)
    whole, edges = joined(spaced), [0, *accumulate(len(core.text) for core in spaced)]
    shown, places = whole.visible()
    ends = (places[start - 1] + 1 for start in sentence_starts(shown, source.language))
    cuts = outside_tags(whole, ends)
    # For each sentence, how many characters it has in each cue.
    shares = [
        {
            cue: min(end, edges[cue + 1]) - max(start, edges[cue])
            for cue in range(bisect_right(edges, start) - 1, bisect_right(edges, end - 1))
        }
        for start, end in pairwise([0, *cuts, len(whole.text)])
    ]

    joints = [(a.rows[-1].end(), b.rows[0].start()) for a, b in pairwise(speeches)]

    def write(*translations: Marked) -> str:
        parts: list[list[Marked]] = [[] for _ in speeches]
        for translation, share in zip(translations, shares, strict=True):
            pieces = split_in_proportion(translation, [*share.values()], _width)
            for cue, part in zip(share, pieces, strict=True):
                parts[cue].append(part)
        texts = (
            speech.written(joined([speech.before, *_spaced(own), speech.after]))
            for speech, own in zip(speeches, parts, strict=True)
        )
        between = (source.text[start:end] for start, end in joints)
        return "".join(map(str.__add__, ["", *between], texts))

    sentences = [replace(each, text=each.text.rstrip(" ")) for each in whole.cut(cuts)]
    start, end = speeches[0].rows[0].start(), speeches[-1].rows[-1].end()
    return Edit(start, end, sentences, write, joints=joints)


def _spaced(texts: Sequence[Marked]) -> list[Marked]:
    """Return the texts with a space after each but the last, in a script that has spaces."""
    spaces = ["" if joins_closely(a.text, b.text) else " " for a, b in pairwise(texts)]
    return [replace(t, text=t.text + space) for t, space in zip(texts, [*spaces, ""], strict=True)]


def seconds(time: str) -> float:
    """Read a time such as 0:01:02.50, or 01:02,500."""
    whole, fraction = [*re.split("[,.]", time), "0"][:2]
    fields = reversed(re.findall(r"\d{1,9}", whole)[-3:])
    digits = re.sub(r"\D", "", fraction) or "0"
    return sum(int(each) * 60**power for power, each in enumerate(fields)) + float(f"0.{digits}")
