"""USFM, in which Bibles are translated. Each verse, heading, caption and footnote is a text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import regex

from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import unwrapped
from nmt.formats.markup.usfm_blocks import (
    FOOTNOTES,
    LITERAL_ASIDES,
    Block,
    Content,
    Kind,
    Token,
    read_blocks,
)
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.faults import FaultKind
from nmt.text.scripts import has_letters, joins_closely

NO_BREAK_SPACE = re.compile(r"(?<!/)~")  # but not in a link
OPTIONAL_BREAK = re.compile(r"(?<!:)(//)")

_LINE = "line"  # the name of the span between two lines of poetry
_POETRY = Content.POETRY, Content.HEADING_POETRY
_ENDS_SENTENCE = regex.compile(r"(?r)\p{STerm}[\s\p{Pe}\p{Pf}\p{Pi}\"']*")
_PAUSE = regex.compile(r"\p{Term}[\p{Pe}\p{Pf}]*+ |[，、；：]")
_ENDS_IN_PAUSE = regex.compile(rf"(?r)\p{{Term}}[\s\p{{Pe}}\p{{Pf}}{HOLE}]*")
_NEAR = 24  # characters, or about three words
_APART = "qs", "lik", "liv", "litl"  # "Selah", and the columns of a list, are in no sentence
# In a footnote, each of these lasts until the next.
_FIELDS = "fr", "fw", "xo", "ft", "fp", "fq", "fqa", "fk", "fl"
_REFERENCE_FIELDS, _QUOTING_FIELDS = _FIELDS[:3], _FIELDS[5:]
_CALLER = re.compile(r"\s*+[^\s\\]*+")
_OLD_FIGURE = re.compile(r"(?:[^|]*+\|){5}([^|]*+)\|")  # before USFM 3, the caption was sixth
_LOOKING_ALIKE = str.maketrans({"\\": "＼", "|": "¦", "\n": " "})  # there is no escape


def read(source: Source) -> Reading:
    blocks = read_blocks(source)
    return Reading.of_prose(_edits(source, blocks), _facts(source, blocks))


def _facts(source: Source, blocks: list[Block]) -> Iterator[Fact]:
    """Yield every marker, with its number or attributes, and every reference."""

    def within(tokens: Iterable[Token]) -> Iterator[Fact]:
        for token in tokens:
            if token.kind is Kind.NOTE and token.name in (*FOOTNOTES, "fig"):
                yield Fact(token.start, token.start, (token.name, token.is_closed))
                yield from within(token.inner)
            elif token.kind is not Kind.TEXT:
                yield Fact(token.start, token.start, source.text[token.start : token.end].strip())

    return (fact for block in blocks for fact in within([block.marker, *block.tokens]))


def _edits(source: Source, blocks: list[Block]) -> Iterator[Edit]:
    lines: list[Block] = []  # those that one sentence runs over
    for block in blocks:
        words = _words(source, block)
        is_blank = not (words or any(token.kind is not Kind.TEXT for token in block.tokens))
        if is_blank and block.marker.name in ("b", "q"):
            continue
        if lines and not (words and _continues(source, lines[-1], block)):
            yield from _passage_edits(source, lines)
            lines = []
        if block.marker.name == "ide" and words and not re.search("(?i)utf-?8|65001", words):
            yield Edit.fixed(*_trimmed(source, block.tokens[0].start, block.tokens[0].end), "UTF-8")
        elif block.content is Content.UNKNOWN and has_letters(words):
            marker = source.text[block.marker.start : block.marker.end].strip()
            reason = f"{marker} is no marker of USFM's" if marker else "it has no marker"
            source.warn(block.marker.start, FaultKind.LEFT_AS_IT_IS, reason)
        elif block.marker.name == "c" and has_letters(words):
            source.warn(block.marker.start, FaultKind.LEFT_AS_IT_IS, "it is in no paragraph")
        elif block.content is Content.REFERENCE and block.marker.name != "rem":
            yield from _note_edits(source, block.tokens)
        elif block.tokens and block.content not in (Content.REFERENCE, Content.UNKNOWN):
            lines.append(block)
    if lines:
        yield from _passage_edits(source, lines)


def _words(source: Source, block: Block) -> str:
    texts = (token for token in block.tokens if token.kind is Kind.TEXT)
    return "".join(source.text[token.start : token.end] for token in texts).strip()


def _continues(source: Source, line: Block, following: Block) -> bool:
    """Return whether a sentence goes on in the next line. It never does into another verse."""
    contents = {line.content, following.content}
    is_poem = contents <= {Content.POETRY, Content.PROSE} or contents == {Content.HEADING_POETRY}
    if following.marker.name == "v" or not is_poem or contents.isdisjoint(_POETRY):
        return False
    words = _words(source, line)
    has_aside = any(token.name in _APART for token in (*line.tokens, *following.tokens[:1]))
    return bool(words) and not (has_aside or _ENDS_SENTENCE.match(words))


def _passage_edits(source: Source, lines: list[Block]) -> Iterator[Edit]:
    tokens = _trimmed_tokens(source, lines[0].tokens)
    if lines[0].marker.name == "periph" and tokens:  # its attributes have no closing marker
        title = source.text[tokens[0].start : tokens[0].end].partition("|")[0]
        tokens = [replace(tokens[0], end=tokens[0].start + len(title))]
    for line in lines[1:]:
        following = _trimmed_tokens(source, line.tokens)
        # A style that is closed for a line's end only, as \wj is, encloses the whole sentence.
        while _is_reopened(tokens[-1], following[0]):
            tokens = _trimmed_tokens(source, tokens[:-1])
            following = _trimmed_tokens(source, following[1:])
        tokens += [Token(Kind.BLOCK, tokens[-1].end, following[0].start), *following]
    yield from _text_edit(source, tokens, [_pieces(source, token) for token in tokens])
    yield from _note_edits(source, tokens)


def _is_reopened(last: Token, first: Token) -> bool:
    is_same = (last.kind, first.kind, last.name) == (Kind.CLOSING, Kind.OPENING, first.name)
    return is_same and first.name in ("wj", "qt", "sig", "sls", "dc", "it", "em", "bd")


def _trimmed(source: Source, start: int, end: int) -> tuple[int, int]:
    text = source.text[start:end]
    return end - len(text.lstrip()), start + len(text.rstrip())


def _trimmed_tokens(source: Source, tokens: Sequence[Token]) -> list[Token]:
    """Return the tokens without the space before and after them."""
    result = list(tokens)
    for index in 0, -1:
        if result and (token := result[index]).kind is Kind.TEXT:
            start, end = _trimmed(source, token.start, token.end)
            if start >= end:
                del result[index]
            else:
                result[index] = replace(token, end=end) if index else replace(token, start=start)
    return result


def _pieces(source: Source, token: Token) -> list[TextOrSpan]:
    written = source.text[token.start : token.end]
    span = partial(Span, written, markup=True)
    match token.kind:
        case Kind.TEXT:
            parts = OPTIONAL_BREAK.split(NO_BREAK_SPACE.sub("\xa0", unwrapped(written)))
            return [Span(p, Role.MARK, markup=True) if p == "//" else p for p in parts]
        case Kind.BLOCK:
            before = source.text[max(token.start - 2, 0) : token.start]
            after = source.text[token.end : token.end + 2]
            return ["" if joins_closely(before, after) else " ", span(Role.MARK, _LINE)]
        case Kind.NOTE:
            return [span(Role.MARK if token.is_closed else Role.BREAK, start=token.start)]
        case Kind.LITERAL if not token.is_closed:
            return [span(Role.BREAK)]
        case Kind.LITERAL:
            return [span(Role.MARK if token.name in LITERAL_ASIDES else Role.WORD)]
        case Kind.MILESTONE:
            role = {"-s": Role.OPEN, "-e": Role.CLOSE}.get(token.name[-2:], Role.MARK)
            return [span(role, token.name[:-1])]
    if token.name in _APART:
        return [span(Role.BREAK)]
    return [span(Role.OPEN if token.kind is Kind.OPENING else Role.CLOSE, token.name)]


def _text_edit(
    source: Source, tokens: Sequence[Token], pieces: Iterable[list[TextOrSpan]]
) -> Iterator[Edit]:
    text = protect(*(piece for own in pieces for piece in own))
    if has_letters(text.text):
        start, end = tokens[0].start, tokens[-1].end
        yield Edit(start, end, [text], partial(_written, text, "~" in source.text[start:end]))


def _written(original: Marked, has_tildes: bool, translation: Marked) -> str:
    def escaped(text: str) -> str:
        return (text.replace("\xa0", "~") if has_tildes else text).translate(_LOOKING_ALIKE)

    written = [""]  # text and markup by turns
    lines = []
    for piece in translation.smallest_pieces():
        if isinstance(piece, Span) and piece.markup:
            lines += [len(written)] if piece.name == _LINE else []
            written += [piece.text, ""]
        else:
            written[-1] += escaped(piece if isinstance(piece, str) else piece.text)
    ends = (at for at, s in zip(original.holes(), original.spans, strict=True) if s.name == _LINE)
    for index, end in zip(lines, ends, strict=False):
        if _ENDS_IN_PAUSE.match(original.text, 0, end):
            written[index - 1], written[index + 1] = _cut_at_pause(
                *written[index - 1 : index + 2 : 2]
            )
    for index in range(1, len(written), 2):
        before, markup, after = written[index - 1 : index + 2]
        if index in lines:
            written[index - 1], written[index + 1] = before.rstrip(" "), after.lstrip(" ")
        elif markup[-1:].isspace() and after.startswith(" "):
            # All the space after an opening marker belongs to it, and would part no words.
            written[index - 1], written[index + 1] = before.rstrip(" ") + " ", after.lstrip(" ")
    return "".join(written)


def _cut_at_pause(before: str, after: str) -> tuple[str, str]:
    """Move a line's end to a comma or the like, if the order of words has left one close by."""
    whole = before + after
    cuts = [pause.end() for pause in _PAUSE.finditer(whole) if has_letters(whole[pause.end() :])]
    cut = min(cuts, key=lambda cut: abs(cut - len(before)), default=len(before))
    if _ENDS_IN_PAUSE.match(before) or abs(cut - len(before)) > _NEAR or not whole[:cut].strip():
        return before, after
    return whole[:cut], whole[cut:]


def _note_edits(source: Source, tokens: Iterable[Token]) -> Iterator[Edit]:
    for note in (token for token in tokens if token.kind is Kind.NOTE):
        if not note.is_closed:
            source.warn(note.start, FaultKind.UNCLOSED_ELEMENT, f"\\{note.name}")
        elif note.name in FOOTNOTES:
            for part in _parts_of_footnote(source, note):
                yield from _text_edit(source, part, _footnote_pieces(source, part))
        elif note.name == "fig" and note.inner:
            old = _OLD_FIGURE.match(source.text, note.inner[0].start, note.end)
            caption = [Token(Kind.TEXT, *old.span(1))] if old else list(note.inner)
            if old or "|" not in source.text[caption[0].start : caption[-1].end]:
                caption = _trimmed_tokens(source, caption)
                yield from _text_edit(source, caption, [_pieces(source, t) for t in caption])


def _parts_of_footnote(source: Source, note: Token) -> list[list[Token]]:
    """Leave out the caller and references. The words that a note opens by quoting stand alone."""
    tokens = list(note.inner)
    if tokens and tokens[0].kind is Kind.TEXT:
        caller = _CALLER.match(source.text, tokens[0].start, tokens[0].end)
        tokens[0] = replace(tokens[0], start=caller.end() if caller else tokens[0].start)
    parts: list[list[Token]] = [[]]
    field, has_begun = "ft", False
    for token in tokens:
        if token.name not in _FIELDS:
            if field not in _REFERENCE_FIELDS:
                parts[-1].append(token)
                is_text = token.kind is Kind.TEXT and source.text[token.start : token.end].strip()
                has_begun |= field in ("ft", "fp") and bool(is_text)
            continue
        is_cut = {field, token.name} & {*_REFERENCE_FIELDS} or token.name == "fp"
        field = token.name if token.kind is Kind.OPENING else "ft"
        if has_begun and not is_cut:
            parts[-1].append(token)
        else:
            parts.append([])
    return [_trimmed_tokens(source, part) for part in parts]


def _footnote_pieces(source: Source, tokens: list[Token]) -> list[list[TextOrSpan]]:
    """A quotation is a pair of tags if `\\ft` ends it. Any other field only marks a place."""
    pieces = [_pieces(source, token) for token in tokens]
    fields = [i for i, token in enumerate(tokens) if token.name in _FIELDS]

    def retag(index: int, role: Role) -> None:
        written = source.text[tokens[index].start : tokens[index].end]
        pieces[index] = [Span(written, role, "quotation", markup=True)]

    for index in fields:
        retag(index, Role.MARK)
    is_in_text = True
    for index, following in pairwise(fields):
        opens = tokens[index].kind is Kind.OPENING and tokens[index].name in _QUOTING_FIELDS
        is_ended = tokens[following].name == "ft" or tokens[following].kind is Kind.CLOSING
        if is_in_text and opens and is_ended:
            retag(index, Role.OPEN)
            retag(following, Role.CLOSE)
        is_in_text = not opens
    return pieces


# Toolbox's dictionaries are .sfm files too.
_SIGNATURE = r"\\v \d|\A\s*\\id [A-Z1-6]{3}\s(?s:.*)\n\\(?:h|mt1?|ip|periph) "
USFM = Format("usfm", "usfm sfm", read, signatures={"sfm": _SIGNATURE})
