"""Cut a USFM file into blocks, at each marker of a paragraph, a cell, a chapter or a verse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from nmt.formats.core.density import limit_pieces
from nmt.formats.core.format import IF_TEXT
from nmt.formats.core.source import Source


class Content(Enum):
    """What a block holds."""

    PROSE = auto()  # of the verses
    POETRY = auto()
    HEADING = auto()  # or anything else that editors have added, such as an introduction
    HEADING_POETRY = auto()
    REFERENCE = auto()  # or a number, a remark or a setting
    UNKNOWN = auto()


class Kind(Enum):
    TEXT = auto()
    OPENING = auto()  # of a character style, with the space after it
    CLOSING = auto()  # with any attributes before it
    MILESTONE = auto()
    NOTE = auto()  # a footnote, a cross reference or a figure, whole
    LITERAL = auto()  # a character style whose text is never translated, whole
    BLOCK = auto()


# Markers are named here without their level, so `q` stands for \q1 and \q2 too.
_CONTENTS = {
    name: content
    for content, names in {
        Content.PROSE: "p m po pr cls pmo pm pmc pmr pi mi nb pc ph b lh li lf lim "
        "tr th thr thc tc tcr tcc",
        Content.POETRY: "q qr qc qm",
        Content.HEADING: "h toc toca mt mte ms s sp sd d qa qd cl cd lit periph imt imte is ip ipi "
        "ipc im imi ipq imq ipr ib ili iot io iex ie ilit esb esbe pb",
        Content.HEADING_POETRY: "iq",
        Content.REFERENCE: "id ide usfm sts rem restore c cp r mr sr",
    }.items()
    for name in names.split()
}
FOOTNOTES = "f", "fe", "ef", "efe"
_NOTES = *FOOTNOTES, "x", "ex", "fig"
# Numbers and references that stand beside the text; and words in it that no language changes.
LITERAL_ASIDES = "ca", "va", "vp", "cat", "rq", "ior", "fv", "fm", "efm", "ndx", "pro"
_LITERALS = *LITERAL_ASIDES, "xt", "ref", "tl", "wg", "wh", "wa"
_STYLES = """
    add addpn bk dc k nd ord pn png qs qac qt sig sls wj em bd it bdit no sc sup w rb jmp iqt litl
    lik liv fr ft fk fq fqa fl fw fp fdc xo xk xq xta xop xot xnt xdc
""".split()  # noqa: SIM905

_MARKER = re.compile(
    r"""
      \\(?P<numbered>[cv])\s*+(?P<number>\d++[a-z]?(?![a-z])
          (?:[\u200e\u200f]?[-–,]\d++[a-z]?(?![a-z]))*+|\d++)
    | \\(?P<milestone>[a-zA-Z]\w*+(?:-[se]\b|(?=\s*+(?:\|[^\\]*+)?\\\*)))
          (?:\s*+(?:\|[^\\]*+)?\\\*|[ ]*+\|[^\\\n]*+)?
    | (?:\|[^\\|]*+)?\\\+?(?P<closing>[a-zA-Z][a-zA-Z0-9]*+)\*
    | \\\+?(?P<opening>[a-zA-Z][a-zA-Z0-9_]*+)(?:-\d++)?\s?
    """,
    re.VERBOSE,
)
_VERSES_OR_BOOK = re.compile(r"\\[cv]\s*+\d|\\id\s++\w{3}\b")


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    start: int
    end: int
    name: str = ""  # of its marker, without a + or a level
    number: str = ""  # of a chapter or a verse, as in 3-4a
    inner: tuple["Token", ...] = ()  # what a note or a literal has between its two markers
    is_closed: bool = True


@dataclass(slots=True)
class Block:
    marker: Token
    paragraph: str  # the marker's name; or for a verse, that of the paragraph which it begins in
    content: Content
    tokens: list[Token] = field(default_factory=list)


def read_blocks(source: Source) -> list[Block]:
    limit_pieces(source.name, source.text.count("\\") // 3, len(source.text), "markers")
    blocks = [Block(Token(Kind.BLOCK, 0, 0), "", Content.UNKNOWN)]
    paragraph, is_introduction, is_sidebar = "p", False, False
    for token in _tokens(source.text):
        if token.kind is not Kind.BLOCK:
            blocks[-1].tokens.append(token)
            continue
        if token.name != "v":
            paragraph = token.name
        elif _CONTENTS.get(paragraph) not in (Content.POETRY, Content.PROSE):
            paragraph = "p"  # a verse is text, even where a heading has not been ended
        is_introduction = token.name == "id" or (is_introduction and token.name not in ("c", "v"))
        is_sidebar = token.name == "esb" or (is_sidebar and token.name not in ("esbe", "c", "v"))
        content = _CONTENTS.get(paragraph, Content.UNKNOWN)
        if is_introduction or is_sidebar:
            headings = {Content.PROSE: Content.HEADING, Content.POETRY: Content.HEADING_POETRY}
            content = headings.get(content, content)
        blocks.append(Block(token, paragraph, content))
    _require_usfm(source, blocks[1:])
    for block in blocks:
        block.tokens = list(_grouped(block.tokens))
    return blocks


def _require_usfm(source: Source, blocks: list[Block]) -> None:
    """Toolbox writes backslash markers too, but its own: one for each field of a record."""
    unknown = [block.marker for block in blocks if block.content is Content.UNKNOWN]
    foreign = [marker for marker in unknown if not marker.name.startswith("z")]
    if len(foreign) > len(blocks) / 3 or source.text.lstrip().startswith("\\_sh"):
        raise source.error(
            foreign[0].start if foreign else 0,
            "these are not USFM's markers, so this may be a Toolbox file, which nmt cannot "
            "translate without damage. Export its text, and give that.",
        )
    if source.text.strip() and not _VERSES_OR_BOOK.search(source.text):
        raise source.error(0, "no \\id, \\c or \\v marker, so this is no USFM. ", *IF_TEXT)


def _tokens(text: str) -> Iterator[Token]:
    markers = list(_MARKER.finditer(text))
    closed = {_name(marker["closing"]) for marker in markers if marker["closing"]}
    end = 0
    for marker in markers:
        if end < marker.start():
            yield Token(Kind.TEXT, end, marker.start())
        start, end = marker.span()
        if marker["numbered"]:
            yield Token(Kind.BLOCK, start, end, marker["numbered"], marker["number"])
        elif marker["milestone"]:
            yield Token(Kind.MILESTONE, start, end, marker["milestone"])
        elif marker["closing"]:
            yield Token(Kind.CLOSING, start, end, _name(marker["closing"]))
        else:
            name = _name(marker["opening"])
            is_inline = name in closed or name in _STYLES or name in _NOTES or name in _LITERALS
            begins_line = text[max(start - 1, 0) : start] in ("", "\n")
            is_block = name in _CONTENTS or name == "v" or (begins_line and not is_inline)
            yield Token(Kind.BLOCK if is_block else Kind.OPENING, start, end, name)
    if end < len(text):
        yield Token(Kind.TEXT, end, len(text))


def _name(marker: str) -> str:
    return marker.rstrip("0123456789")


def _grouped(tokens: list[Token]) -> Iterator[Token]:
    """Make one token of each note and literal. A note that is never closed takes all the rest."""
    index = 0
    while index < len(tokens):
        first, last = tokens[index], index
        if first.kind is Kind.OPENING and first.name in _NOTES:
            later = range(index + 1, len(tokens))
            last = next((i for i in later if tokens[i].name == first.name), len(tokens) - 1)
            is_closed = _closes(tokens[last], first)
            last = last if is_closed else len(tokens) - 1
            inner = tokens[index + 1 : last] if is_closed else []
            inner = inner if first.name == "fig" else list(_grouped(inner))
            end = tokens[last].end
            yield Token(Kind.NOTE, first.start, end, first.name, "", tuple(inner), is_closed)
        elif first.kind is Kind.OPENING and first.name in _LITERALS:
            last += [each.kind for each in tokens[index + 1 : index + 2]] == [Kind.TEXT]
            inner = tokens[index + 1 : last + 1]
            is_closed = last + 1 < len(tokens) and _closes(tokens[last + 1], first)
            last += is_closed
            end = tokens[last].end
            yield Token(Kind.LITERAL, first.start, end, first.name, "", tuple(inner), is_closed)
        else:
            yield first
        index = last + 1


def _closes(token: Token, opening: Token) -> bool:
    return token.kind is Kind.CLOSING and token.name == opening.name
