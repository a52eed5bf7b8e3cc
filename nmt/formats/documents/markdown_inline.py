"""Markdown's inline text: turn its syntax into spans, and escape its translation."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it.token import Token

from nmt.formats.documents import html, html_tokens
from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.markdown_parser import traced
from nmt.formats.documents.wrapping import unwrapped, wrapped
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.scripts import has_letters

_EMPHASIS = "em", "strong", "s"
_HARMLESS = set("&\"'.,-+!?#“”‘’„–—…\xa0")  # as text, these are escaped again where need be
_SYNTAX = re.compile(
    rf"\\(?=[^\w\s]|_|$)|[`]|(?<=\S)\*|\*(?=\S)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|<(?=[\w/!?])"
    rf"|&(?=#?\w+;)|(?<=\])[(\[:]|\[(?![^\[\]{HOLE}]*+\])"
)
_OPENS_BLOCK = re.compile(r"(?:\d{1,9}(?=[.)](?: |$))|(?=[-+*] |#{1,6} |>|[-=_*:|]{2}|~~~|```))")

Item = tuple[int, int, TextOrSpan]


@dataclass(frozen=True)
class Inline:
    source: Source
    text: str  # as in the source, but with quote and list markers blanked out
    offset: int
    references: dict[str, object]
    in_table: bool = False

    def edits(self) -> Iterator[Edit]:
        items: list[Item] = []
        tokens = traced(self.text, self.references)
        label_start = 0
        for token, start, end in tokens:
            if token.type == "hardbreak":
                yield from self._edit(items)
                items = []
                continue
            piece = self._piece(token, start, end)
            if token.type == "link_open":
                label_start = end
            elif token.type == "link_close" and self.text[start:end] in ("]", "][]"):
                # The label names the target, so it must outlive its translation.
                label = unwrapped(self.text[label_start:start])
                piece = Span(f"][{label}]", Role.CLOSE, "link", markup=True)
            elif token.type == "image":
                yield from self._description(token, start, end)
            elif token.type == "html_inline":
                tag = html_tokens.tokens(token.content)[0]
                if not html.is_kept(tag):
                    yield from html.attribute_edits(token.content, tag, self.offset + start)
                piece, end = self._tag(tag, start, end, tokens)
            items.append((start, end, piece))
        yield from self._edit(items)

    def _span(self, start: int, end: int, role: Role = Role.WORD, name: str = "") -> Span:
        place = self.offset + start
        return Span(self.source.text[place : self.offset + end], role, name, True, place)

    def _piece(self, token: Token, start: int, end: int) -> TextOrSpan:
        if token.type in ("text", "softbreak"):
            return self.text[start:end]
        if token.type == "text_special" and (token.content in _HARMLESS or token.content.isalpha()):
            return token.content
        if token.nesting and token.markup != "autolink":
            role = Role.OPEN if token.nesting > 0 else Role.CLOSE
            return self._span(start, end, role, token.tag if token.tag in _EMPHASIS else "link")
        # A footnote reference stays attached to the word before it, as a closing tag does.
        return self._span(start, end, Role.CLOSE if token.type == "footnote_ref" else Role.WORD)

    def _description(self, image: Token, start: int, end: int) -> Iterator[Edit]:
        if self.text[start + 2 + len(image.content) : end] not in ("]", "][]"):
            yield from replace(self, text=image.content, offset=self.offset + start + 2).edits()

    def _tag(
        self, tag: html_tokens.Token, start: int, end: int, rest: Iterator[tuple[Token, int, int]]
    ) -> tuple[Span, int]:
        """Return the span for an inline HTML tag, and the offset at which the span ends.

        An element that must not be translated becomes one span, which consumes tokens from `rest`.
        """
        if tag.kind == "start" and (html.is_kept(tag) or tag.name in html.VERBATIM_INLINE):
            depth = int(self.text.find(f"</{tag.name}", end, end + 2000) >= 0)
            while depth and (following := next(rest, None)):
                token, _, end = following
                if token.type == "html_inline":
                    inner = html_tokens.tokens(token.content)[0]
                    if inner.name == tag.name:
                        depth += {"start": 1, "end": -1}.get(inner.kind, 0)
            return self._span(start, end), end
        if tag.name == "br":
            role = Role.BREAK
        elif tag.name == "img" or tag.kind == "empty":
            role = Role.WORD
        else:
            role = {"start": Role.OPEN, "end": Role.CLOSE}.get(tag.kind, Role.MARK)
        return self._span(start, end, role, f"<{tag.name}>"), end

    def _edit(self, items: list[Item]) -> Iterator[Edit]:
        pieces: list[TextOrSpan] = []
        words: list[str] = []
        for *_, piece in items:
            if isinstance(piece, str):
                words.append(piece)
            else:
                pieces += [unwrapped("".join(words)), piece]
                words = []
        text = protect(*pieces, unwrapped("".join(words)))
        if has_letters(text.text):
            # Spans found in the text are valid Markdown already, so they must not be escaped.
            text = text.replaced(lambda span: replace(span, markup=True))
            start, end = items[0][0], items[-1][1]
            yield Edit(
                self.offset + start,
                self.offset + end,
                [text],
                lambda new: self._written(new, start, end),
            )

    def _written(self, translation: Marked, start: int, end: int) -> str:
        text = replace(translation, text=_SYNTAX.sub(r"\\\g<0>", translation.text))
        text = text.replaced(_literal)
        if self.in_table:
            text = replace(text, text=text.text.replace("|", "\\|"))
        elif opening := _OPENS_BLOCK.match(text.text):
            text = replace(text, text=f"{opening[0]}\\{text.text[opening.end() :]}")
        text = self._with_valid_syntax(text)
        *lines, last = self.text[start:end].split("\n")
        if not lines:
            return text.render()
        margin = self.offset + end - len(last)
        prefix = self.source.text[margin : margin + len(last) - len(last.lstrip())]
        width = max(40, *(len(line.strip()) for line in (*lines, last)))
        rows = wrapped(
            text,
            math.ceil(len(text.render()) / width),
            lambda span: len(span.text),
            lambda row: (
                not (
                    _OPENS_BLOCK.match(row)
                    or row.startswith(("<", "$$", "[^", "-", "=", ":", "~", "!"))
                )
            ),
        )
        return f"\n{prefix}".join(row.render() for row in rows)

    def _with_valid_syntax(self, text: Marked) -> Marked:
        """Return `text` adjusted so that its links and emphasis still parse as such.

        Whether a character is syntax depends on its neighbours, which translation has changed.
        """
        pieces = list(text.pieces())
        for index in range(1, len(pieces), 2):
            before, span = str(pieces[index - 1]), text.spans[index // 2]
            if before.endswith("!") and span.text.startswith("["):
                pieces[index - 1] = before[:-1] + "\\!"
        text = Marked.of(pieces)
        marks = sum(span.name in _EMPHASIS for span in text.spans)
        if not marks:
            return text
        found = sum(token.tag in _EMPHASIS for token, *_ in traced(text.render(), self.references))
        return text if found == marks else text.replaced(_as_html)


def _literal(span: Span) -> Span:
    return span if span.markup else replace(span, text=_SYNTAX.sub(r"\\\g<0>", span.text))


def _as_html(span: Span) -> Span:
    if span.name not in _EMPHASIS:
        return span
    tag = f"</{span.name}>" if span.role is Role.CLOSE else f"<{span.name}>"
    return replace(span, text=tag)
