"""Markdown's inline text: turn its syntax into spans, and escape its translation."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import regex
from markdown_it.token import Token

from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import unwrapped, wrapped
from nmt.formats.markup import html, html_text, html_tokens
from nmt.formats.markup.markdown_extensions import ATTRIBUTES, MASK
from nmt.formats.markup.markdown_parser import traced
from nmt.spans.marked import FOOTNOTE, HOLE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.scripts import has_letters

_EMPHASIS = "em", "strong", "s"
_HARMLESS = set("\"'.,!?“”‘’„–—…\xa0\xad")  # as text, these are escaped again where need be
_SYNTAX = regex.compile(
    rf"\\(?=[^\w\s]|_|$)|[`]|(?<=\S)\*|\*(?=\S)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|<(?=[\w/!?])"
    rf"|&(?=#?\w+;)|(?<=\])[(\[:]|\[(?![^\[\]{HOLE}]*+\])|\](?<!\[[^\[\]{HOLE}]*+\])"
)
_OPENS_BLOCK = re.compile(r"(?:\d{1,9}(?=[.)](?: |$))|(?=[-+*] |#{1,6} |>|[-=_*:|]{2}|~~~|```))")

_ATTRIBUTES = regex.compile(ATTRIBUTES)
_ENTITY_NAME = re.compile(r"#?\w++;")  # as in &amp;lt;
_MASKED = re.compile(f"{MASK}++|[^{MASK}]++")
_SHORTCODE = re.compile(r"(?:\{\{[<%]\s*+|<)(/?)\s*+([\w./-]*+)")
_MAY_HAVE_SYNTAX = re.compile(r"[`*_~\[<$\\]|  \n")
_ADDED_ANCHOR = re.compile(r'<a id="[\w.-]++"></a>')
_LINK_TITLE = re.compile(r"""\s"([^"\\]++)"\s*+\)$""")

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
            # A line that begins with a bar is a row of a table that a template has cut in two.
            if token.type == "hardbreak" or (
                token.type == "softbreak" and self.text[end : end + 1] == "|"
            ):
                yield from self._edit(items)
                items = []
                continue
            if token.type == "text":
                self._add_text(items, start, end)
                continue
            piece = self._piece(token, start, end)
            if token.type == "link_open":
                label_start = end
            elif token.type == "link_close" and self.text[start:end] in ("]", "][]"):
                # The label names the target, so it must outlive its translation.
                label = unwrapped(self._written_at(label_start, start))
                piece = Span(f"][{label}]", Role.CLOSE, "link", markup=True)
            elif token.type in ("image", "link_close"):
                yield from self._descriptions(token, start, end)
            elif token.type == "html_inline":
                written = self._written_at(start, end)
                tag = html_tokens.tokens(written)[0]
                if not html_text.is_kept(tag, self.source):
                    yield from html_text.attribute_edits(written, tag, self.offset + start)
                piece, end = self._tag(tag, start, end, tokens)
                if tag.name == "svg" and tag.kind == "start":
                    drawing = html.edits_within(
                        self.source, self.text[start:end], self.offset + start
                    )
                    yield from (e for e in drawing if e.start >= self.offset + start + len(written))
            items.append((start, end, piece))
        yield from self._edit(items)

    def _written_at(self, start: int, end: int) -> str:
        return self.source.text[self.offset + start : self.offset + end]

    def _add_text(self, items: list[Item], start: int, end: int) -> None:
        """Add plain text, with a span for each masked piece of a site generator's syntax."""
        last = items[-1] if items else None
        name = _ENTITY_NAME.match(self.text, start, end)
        if name and last and isinstance(last[2], Span) and last[2].text in ("&amp;", "\\&"):
            items[-1], start = (last[0], name.end(), self._span(last[0], name.end())), name.end()
        for found in _MASKED.finditer(self.text, start, end):
            written, last = self._written_at(*found.span()), items[-1] if items else None
            if found[0][0] != MASK:
                items.append((*found.span(), found[0]))
            elif last and isinstance(last[2], Span) and _ATTRIBUTES.match(written):
                # They belong to the link, image or emphasis that they follow.
                joined = replace(last[2], text=last[2].text + written)
                items[-1] = last[0], found.end(), joined
            else:
                items.append((*found.span(), self._span(*found.span(), *self._role_of(written))))

    @cached_property
    def _closed_shortcodes(self) -> set[str]:
        tags = _SHORTCODE.findall(self._written_at(0, len(self.text)))
        return {name for closing, name in tags if closing}

    def _role_of(self, syntax: str) -> tuple[Role, str]:
        if syntax.startswith(("{%", "{:")) or _ATTRIBUTES.match(syntax):
            is_statement = syntax.startswith("{%") and "include" not in syntax
            return Role.BREAK if is_statement else Role.MARK, ""
        if tag := _SHORTCODE.match(syntax):
            if tag[1]:
                return Role.CLOSE, f"<{tag[2]}>"
            if tag[2] in self._closed_shortcodes:
                return Role.OPEN, f"<{tag[2]}>"
        return Role.WORD, ""

    def _span(self, start: int, end: int, role: Role = Role.WORD, name: str = "") -> Span:
        return Span(self._written_at(start, end), role, name, True, self.offset + start)

    def _piece(self, token: Token, start: int, end: int) -> TextOrSpan:
        if token.type == "softbreak":
            return self.text[start:end]
        if (
            token.type == "text_special"
            and token.content == "&"
            and self.text[end : end + 1] == " "
        ):
            return token.content
        if token.type == "text_special" and (token.content in _HARMLESS or token.content.isalpha()):
            return token.content
        if token.nesting and token.markup != "autolink":
            role = Role.OPEN if token.nesting > 0 else Role.CLOSE
            return self._span(start, end, role, token.tag if token.tag in _EMPHASIS else "link")
        if token.type == "footnote_ref":
            return self._span(start, end, Role.CLOSE, FOOTNOTE)
        # An escaped sign at the start would be a bullet or the like, and is no word.
        return self._span(
            start, end, Role.MARK if token.type == "text_special" and not start else Role.WORD
        )

    def _descriptions(self, token: Token, start: int, end: int) -> Iterator[Edit]:
        """Yield the edits of an image's description, and of a link's or an image's title."""
        after = start + 2 + len(token.content)
        if token.type == "image" and self.text[after:end] not in ("]", "][]"):
            yield from replace(self, text=token.content, offset=self.offset + start + 2).edits()
        title = _LINK_TITLE.search(self.text, start, end)
        if title and not {*title[1]} & {MASK, "&", "\n"}:
            yield Edit(
                self.offset + title.start(1),
                self.offset + title.end(1),
                [protect(title[1])],
                lambda new: new.render(lambda text: re.sub(r'["\\|]', r"\\\g<0>", text)),
            )

    def _tag(
        self, tag: html_tokens.Token, start: int, end: int, rest: Iterator[tuple[Token, int, int]]
    ) -> tuple[Span, int]:
        """Return the span for an inline HTML tag, and the offset at which the span ends.

        An element that must not be translated becomes one span, which consumes tokens from `rest`.
        """
        is_mark = tag.name in ("sup", "sub") and html.is_mark(self.text, tag.name, end)
        kept = is_mark or html_text.is_kept(tag, self.source) or tag.name in html.VERBATIM_INLINE
        if tag.kind == "start" and kept:
            depth = int(self.text.find(f"</{tag.name}", end, end + 2000) >= 0)
            while depth and (following := next(rest, None)):
                token, _, end = following
                if token.type == "html_inline":
                    inner = html_tokens.tokens(token.content)[0]
                    if inner.name == tag.name:
                        depth += {"start": 1, "end": -1}.get(inner.kind, 0)
            if is_mark:
                return self._span(start, end, Role.CLOSE, FOOTNOTE), end
            return self._span(start, end, Role.MARK if html_text.is_icon(tag) else Role.WORD), end
        if tag.name == "br" or tag.name in html.BLOCKS:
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
        text = translation.flatten_terms()
        text = replace(text, text=self._escaped(text.text))
        source = self.text[start:end]  # a code that stood there unescaped may do so again
        text = text.replaced(
            lambda s: s if s.markup or s.text in source else replace(s, text=self._escaped(s.text))
        )
        if not self.in_table and (opening := _OPENS_BLOCK.match(text.text)):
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
                    or row.startswith(("$$", "[^", "import", "export", *"<-=:~!{%|(/+"))
                )
            ),
        )
        return f"\n{prefix}".join(row.render() for row in rows)

    def _escaped(self, text: str) -> str:
        text = _SYNTAX.sub(r"\\\g<0>", text)
        if self.source.format.name == "mdx":  # where these begin code, whatever follows them
            text = re.sub(r"(?<!\\)[{}<]", r"\\\g<0>", text)
        return text.replace("|", "\\|") if self.in_table else text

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


def inline_facts(text: str, references: dict[str, object]) -> Hashable:
    """Return a block's links, code, tags and emphasis, in no order: translating moves them."""
    found: Counter[Hashable] = Counter()
    if not _MAY_HAVE_SYNTAX.search(text):
        return frozenset()
    for token, _, _ in traced(_ADDED_ANCHOR.sub("", text), references):
        if token.type == "html_inline":
            tag = html_tokens.tokens(token.content)[0]
            # Emphasis is written as HTML where asterisks would not parse.
            found[tag.name if tag.name in _EMPHASIS else html.tag_fact(tag) or token.content] += 1
        elif token.tag in _EMPHASIS:
            found[token.tag] += 1
        elif token.type not in ("text", "text_special", "softbreak"):
            content = "" if token.type == "image" else token.content.replace("\n", " ")
            found[token.type, token.attrGet("href") or token.attrGet("src"), content] += 1
    return frozenset(found.items())


def _as_html(span: Span) -> Span:
    if span.name not in _EMPHASIS:
        return span
    tag = f"</{span.name}>" if span.role is Role.CLOSE else f"<{span.name}>"
    return replace(span, text=tag + span.text.lstrip("*_~"))
