"""Split HTML into tags and text, each with its offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import pairwise

_ATTRIBUTE = re.compile(
    r"""([^\s"'<>/=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++)|"[^"]*+"|[^\s"]++"""
)
# A statement or a comment of Jinja, Django, Liquid or Handlebars. It may run over several lines.
STATEMENT = (
    r"\{%(?:[^%{]|%(?!\})|\{(?!%))*+%\}"
    r"|\{#[\s-](?:[^#{]|#(?!\})|\{(?!#))*+#\}"
    r"|\{\{!--(?:[^-{]|-(?!-\}\})|\{(?!\{!))*+--\}\}"
)
_EXPRESSION = re.compile(rf"{STATEMENT}|\{{\{{(?:(?!</)[^{{}}\n])*+\}}\}}")


@dataclass
class Token:
    kind: str  # text, start, empty, end, code for <?php ?>, unfinished, or other
    start: int
    end: int = 0
    name: str = ""
    attributes: dict[str, str | None] = field(default_factory=dict)


class _Recorder(HTMLParser):
    # No tag counts inside these.
    CDATA_CONTENT_ELEMENTS = "script", "style", "textarea", "title", "xmp"  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__()
        self._lines = [0, *(found.end() for found in re.finditer("\n", text))]
        self.tokens: list[Token] = []

    def note(self, kind: str, name: str = "", attributes: object = ()) -> None:
        line, column = self.getpos()
        if not (kind == "text" and self.tokens and self.tokens[-1].kind == "text"):
            place = self._lines[line - 1] + column
            self.tokens.append(Token(kind, place, 0, name, dict(attributes)))  # type: ignore[call-overload]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.note("start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.note("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.note("end", tag)

    def handle_data(self, data: str) -> None:
        self.note("text")

    def handle_pi(self, data: str) -> None:
        self.note("code")

    def handle_comment(self, data: str) -> None:
        self.note("other")

    def handle_decl(self, decl: str) -> None:
        self.note("other")

    def unknown_decl(self, data: str) -> None:
        self.note("other")


def tokens(text: str) -> list[Token]:
    """Return tokens that cover all of `text`.

    A tag or comment that never ends becomes the last token, of kind `unfinished`.
    """
    # The parser would end PHP or ASP code at its first >, and older parsers raise an error at <![.
    text = re.sub(r"(?s)<\?(?:php|=).*?(?:\?>|\Z)|<%(?:(?!<%).)*?%>", _as_instruction, text)
    text = _without_templates(text)
    text = re.sub(r"<!\[(?!CDATA\[)", "<!_", text)
    recorder = _Recorder(text)
    recorder.feed(text)  # without `close`, which takes quadratic time on unfinished tags
    recorder.note("unfinished" if recorder.rawdata.startswith("<") else "text")
    found = [token for token in recorder.tokens if token.start < len(text)]
    for token, following in pairwise([*found, Token("", len(text))]):
        token.end = following.start
    return found


def _without_templates(text: str) -> str:
    """Blank out angle brackets and quotes in templates such as {% if a<b %}: they are not HTML."""
    return _EXPRESSION.sub(lambda found: re.sub("[<>\"']", "_", found[0]), text)


def _as_instruction(code: re.Match[str]) -> str:
    """Return a processing instruction of the same length, to stand in for PHP or ASP code.

    Inside a tag its `>` would close the tag early, so there the code is only blanked out.
    """
    before = code.string[max(code.start() - 500, 0) : code.start()]
    blank = re.sub(r"[^\n]", "_", code[0])
    return blank if before.rfind("<") > before.rfind(">") else f"<?{blank[2:-1]}>"[: len(blank)]


def attribute_values(text: str, tag: Token) -> Iterator[tuple[str, int, int]]:
    """Yield each attribute's name, and the start and end of its value with any quotes."""
    written = _without_templates(text[tag.start : tag.end])
    for found in _ATTRIBUTE.finditer(written, 1 + len(tag.name)):
        if found[1]:
            yield found[1].lower(), tag.start + found.start(2), tag.start + found.end(2)
