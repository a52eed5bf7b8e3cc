"""Hide from the Markdown parser what Hugo, Jekyll, MkDocs, Docusaurus and MyST add to Markdown.

Lines that hold no prose are blanked out, and syntax inside a line is covered with `MASK`. The text
keeps its length, so an offset in it is an offset in the source.
"""

import re
from dataclasses import dataclass, field

import regex

from nmt.formats.markup.front_matter import FRONT_MATTER

MASK = "\ue000"

_TEMPLATE = (
    r"\{\{(?:[<%](?s:.){0,2000}?[>%]|(?:[^{}\n]|\n(?!\s*\n)){0,500}+)\}\}\}?"
    r"|\{%(?:[^%\n]|%(?!\})|\n(?!\s*\n)){0,2000}+%\}|\{#\s[^\n]{0,500}?#\}"
)
_ATTRIBUTE = r"""(?:[#.][\w:-]++|[\w-]++=(?:"[^"\n]*+"|'[^'\n]*+'|[^\s{}]++))"""
ATTRIBUTES = (
    rf"\{{(?::[^{{}}\n]*+|[ \t]*+{_ATTRIBUTE}(?:[ \t]*+(?:{_ATTRIBUTE}|[\w-]++))*+[ \t]*+)\}}"
)
_EXPRESSION = r"\{[^{}]{0,2000}+\}"
for _ in range(4):  # braces may nest this deep
    _EXPRESSION = rf"\{{(?:[^{{}}]|{_EXPRESSION}){{0,2000}}+\}}"
_TAG_BODY = rf"""(?:[^<>{{}}"']|"[^"]{{0,999}}+"|'[^']{{0,999}}+'|{_EXPRESSION}){{0,2000}}+>"""
_COMPONENT = rf"</?[A-Z][a-z][\w.]*+(?=[\s/>]){_TAG_BODY}"
_ANY_TAG = rf"</?[a-zA-Z][\w.-]*+(?=[\s/>]){_TAG_BODY}|</?>"
_CODE_SPAN = r"(?<!`)(?P<ticks>`++)(?:[^`\n]++|(?!(?P=ticks)(?!`))`++){1,50}+(?P=ticks)"
_INLINE = (
    rf"\{{[a-z][\w:+-]*+\}}{_CODE_SPAN}"  # a role of MyST's
    r"|\\\{#[\w-]++\}"  # a heading's id in MDX
    rf"|(?P<skipped>\\[\\{{`]|{_CODE_SPAN})|{_TEMPLATE}|{ATTRIBUTES}"
    r"|\\\((?:[^\n\\]|\\[^()\n]){1,500}+\\\)|(?<![\w+])\+\+[\w-]++(?:\+[\w-]++)*+\+\+"
    r"|(?<![\w:]):[a-z][a-z0-9_+-]{1,60}+:(?![\w`])"
)
_INLINE_IN_MARKDOWN = regex.compile(rf"{_INLINE}|(?=<[^<>]{{0,500}}=\{{){_COMPONENT}")
_INLINE_IN_MDX = regex.compile(
    rf"{_INLINE}|(?=<[^<>]{{0,500}}\{{)(?:{_ANY_TAG})|</?>|{_EXPRESSION}"
)

# Lines with no prose.
_DIRECTIVE = (
    rf"(?:(?=\{{%|\{{\{{[<%]|\{{#\s)(?:{_TEMPLATE})[ \t]*+)++|{ATTRIBUTES}|\[TOC\]|\*\[.+\]:.*"
    r"|\([\w:./ -]++\)=|-+8<-+ .*|\+\+\+.*|///+|(?<![ \t])% .*|!\[\[.*\]\]"
    r"""|<\w++\s[^<>]{0,500}?\bmarkdown\b[^<>]*+>"""
)
_DIRECTIVE_IN_MARKDOWN = regex.compile(
    rf"(?m)[ \t]*+(?:{_DIRECTIVE}|(?:{_COMPONENT}[ \t]*+)++)[ \t]*+$"
)
_DIRECTIVE_IN_MDX = regex.compile(
    rf"(?m)[ \t]*+(?:{_DIRECTIVE}|(?:(?:{_ANY_TAG})[ \t]*+)++)[ \t]*+$"
)
# Lines with a title, and the options that may follow them. MkDocs indents what its blocks hold.
_INDENTING = regex.compile(
    r"(?m)[ \t]*+(?P<marker>(?:!!!|\?\?\?\+?|===[!+]{0,2}) [\w -]*+"
    r'(?:"(?P<title>.*)")?)[ \t]*+$'
)
_BLOCK = regex.compile(
    r"(?m)[ \t]*+///+ *+[\w-]++(?: *+\| *+(?P<title>.*\S))?[ \t]*+$(?:\n {4}\w++:.*)*+"
)
_FENCE = regex.compile(
    r"(?m)(?P<margin>[ \t>]*+(?:(?:[-+*]|\d{1,9}[.)])[ \t]++)*+)"
    r"(?P<fence>`{3,}+(?!.*`)|~{3,}+|:{3,}+)"
    r"[ \t]*+(?:\{(?P<directive>[\w:-]++)\}|(?P<name>[\w-]++))?"
    r"(?:\[(?P<title>.*)\]|[ \t]++(?P<title>[^\s{].*?))??(?:[ \t]*+\{.*\})?[ \t]*+$"
    r"|(?P<margin>[ \t>]*+)(?P<fence>`{3,}+(?!.*`)|~{3,}+|:{3,}+).*"
)
_OPTIONS = regex.compile(
    r"(?m)\n[ \t]*+---\n(?:.*+\n){0,50}?[ \t]*+---$|(?:\n[ \t]*+:[\w-]++:(?: .*)?$)*+"
)
_TEXT_OPTION = regex.compile(r"(?m)^[ \t]*+:(?:alt|caption): ++(?P<title>.*\S)")
# The attributes of a shortcode or a component that people read.
_LABEL = regex.compile(r'(?<=\s(?:title|label|caption|alt|description)=")[^"{}<>\\&\n]++(?=")')
# A block that mkdocstrings fills, with its options; and MkDocs' metadata without a fence.
_SETTINGS = regex.compile(
    r"(?m)::: ++(?:\w++\.[\w.]++[ \t]*+$|\w++(?=\n +\w++:))(?:\n[ \t]++\S.*)*+"
    r"|\A[Tt]itle: .*(?:\n(?:[\w-]++:| {4}).*)++"
)
_TITLED_DIRECTIVES = {
    *("admonition", "attention", "caution", "danger", "error", "hint", "important", "note", "tip"),
    *("seealso", "warning", "card", "dropdown", "grid-item-card", "margin", "rubric", "sidebar"),
    *("tab", "tab-item", "topic", "table", "list-table", "todo", "exercise"),
}
_PROSE_DIRECTIVES = _TITLED_DIRECTIVES | {
    *("figure", "epigraph", "grid", "grid-item", "tab-set", "toggle", "only", "container"),
    *("versionadded", "versionchanged", "deprecated", "pull-quote", "highlights", "solution"),
}
# Any other directive is left as it is too, but with a warning.
_CODE_DIRECTIVES = re.compile(
    r"code.*|.*include|auto.*|eval-rst|image|math|mermaid|graphviz|raw|toctree|contents|index|meta"
    r"|bibliography|sourcecode|doctest|testcode|highlight|py|python|r|julia|bash|sh|sql"
)
_CODE_NAMES = (
    "highlight|mermaid|katex|math|code|codeblock|goat|chart|plantuml|rawhtml|comment|capture"
)
_LINE_END = regex.compile(r"\n|\Z")
_BLANK_LINE = r"\n[ \t]*+(?=\n)|\Z"
# What is code from its first line to its last: how it begins, and how it ends.
_VERBATIM = {
    rf"\{{(?:%-?|\{{[<%])\s*+(?P<name>{_CODE_NAMES})\b": (
        r"\{{(?:%-?\s*+end|\{{[<%]\s*+/\s*+){name}\b.*"
    ),
    r"\{\{<\s*+(?P<name>tab)\s[^>\n]*\blang=": r"\{{\{{<\s*+/\s*+{name}\b.*",
    r"\\begin\{(?P<name>[a-z]++)\*?\}": r"\\end\{{{name}\*?\}}.*",
    r"\$\$(?!(?>.*?\$\$)[ \t]*+[^\s(])": r"(?m)\$\$(?: *+\([\w:-]++\))?[ \t]*+$",
    r"\\\[[ \t]*+$": r"(?m)\\\][ \t]*+$",
    r"-+8<-+[ \t]*+$": r"-+8<-+",
    r"(?<![ \t])(?:import\s(?=.*\sfrom\s+['\"]|\s*+[{'\"])|export\s++"
    r"(?:const|let|var|default|function|async|class|[{*]))": r"\n[ \t]*+(?=\n[^\s)\]}}])|\Z",
}
_VERBATIM_STARTS = {
    regex.compile(rf"(?m)[ \t]*+(?:{start})"): end for start, end in _VERBATIM.items()
}
_VERBATIM_IN_MDX = {regex.compile(r"[ \t]*+<(?P<name>pre|script|style)\b"): "</{name}>.*"}
_MAY_BE_SPECIAL = re.compile(r"[ \t>]*+(?:(?:[-+*]|\d{1,9}[.)])[ \t]++)*+(?:[^\w\s]|import|export)")


@dataclass
class Extensions:
    plain: str = ""  # what the parser is given
    titles: list[tuple[int, int]] = field(default_factory=list)  # of admonitions, tabs and the like
    labels: list[tuple[int, int]] = field(default_factory=list)  # in quotes, inside hidden syntax
    unknown: list[tuple[int, str]] = field(default_factory=list)  # directives, by offset
    hidden: list[tuple[int, str]] = field(default_factory=list)  # each piece of syntax, by offset


def find_extensions(text: str, is_mdx: bool) -> Extensions:
    return _Scanner(text, is_mdx).scan()


def masked(text: str, is_mdx: bool) -> str:
    """Return a title with its inline syntax covered."""
    pattern = _INLINE_IN_MDX if is_mdx else _INLINE_IN_MARKDOWN
    return pattern.sub(lambda found: found["skipped"] or MASK * len(found[0]), text)


def blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


class _Scanner:
    def __init__(self, text: str, is_mdx: bool) -> None:
        self._text, self._found = text, Extensions()
        self._inline = _INLINE_IN_MDX if is_mdx else _INLINE_IN_MARKDOWN
        self._directive = _DIRECTIVE_IN_MDX if is_mdx else _DIRECTIVE_IN_MARKDOWN
        self._verbatim = _VERBATIM_STARTS | (_VERBATIM_IN_MDX if is_mdx else {})
        self._pieces: list[str] = []
        self._copied = 0  # the length of the text that `_pieces` stand for
        self._closing_fences: set[int] = set()  # of MyST's directives, by offset
        self._searches: dict[object, regex.Match[str] | None] = {}

    def scan(self) -> Extensions:
        text, place = self._text, 0
        if front_matter := FRONT_MATTER.match(text):
            place = self._replace(0, front_matter.end(), blanked(front_matter[0]))
        while place < len(text):
            end = self._block(place) if not place or _MAY_BE_SPECIAL.match(text, place) else None
            place = self._rest_of_line(place if end is None else end) + 1
        self._found.plain = "".join(self._pieces) + text[self._copied :]
        return self._found

    def _block(self, start: int) -> int | None:
        """Hide any block of syntax that begins with this line, and return where it ends."""
        text = self._text
        if settings := _SETTINGS.match(text, start):
            return self._hide(start, settings.end())
        if fence := _FENCE.match(text, start):
            return self._fenced(fence)
        for opening, closing in self._verbatim.items():
            if begun := opening.match(text, start):
                ended = self._next(closing.format(**begun.groupdict()), begun.end())
                # "$$ is money" opens no formula that runs over other paragraphs.
                in_prose = begun[0].endswith("$") and text[begun.end() : begun.end() + 1] != "\n"
                blank = self._next(_BLANK_LINE, start) if in_prose else None
                if ended and not (blank and blank.start() < ended.start()):
                    return self._hide(start, ended.end())
        if found := _INDENTING.match(text, start):
            self._note_title(found)
            marker = f"!!! {MASK}".ljust(len(found["marker"]))[: len(found["marker"])]
            return self._replace(*found.span("marker"), marker)
        if found := _BLOCK.match(text, start):
            self._note_title(found)
            return self._replace(start, found.end(), blanked(found[0]))
        found = self._directive.match(text, start)
        if not found:
            return None
        self._note_syntax(start, found.end())
        return self._replace(start, found.end(), blanked(found[0]))

    def _fenced(self, line: "regex.Match[str]") -> int:
        start, fence, directive = line.start("fence"), line["fence"], line["directive"]
        if line.start() in self._closing_fences:
            return self._hide(start, line.end())
        closing = self._next(rf"(?m)^[ \t>]*+{fence}{fence[0]}*+[ \t]*+$", line.end())
        if directive in _PROSE_DIRECTIVES or (fence[0] == ":" and not (directive and closing)):
            if closing:
                self._closing_fences.add(closing.start())
            if directive in _TITLED_DIRECTIVES or (line["name"] and not directive):
                self._note_title(line)
            options = _OPTIONS.match(self._text, line.end())
            end = options.end() if options else line.end()
            for option in _TEXT_OPTION.finditer(self._text, line.end(), end):
                self._note_title(option)
            return self._replace(start, end, blanked(self._text[start:end]))
        if not closing:
            return line.end()
        if directive and not _CODE_DIRECTIVES.fullmatch(directive):
            self._found.unknown.append((start, directive))
        # The parser knows fences, but not straight after a tag. In a list or quote, it needs them.
        if line["margin"].strip() and fence[0] != ":":
            return closing.end()
        return self._hide(start, closing.end())

    def _rest_of_line(self, place: int) -> int:
        """Cover the inline syntax from `place` to the end of its line, and return that end."""
        while True:
            line_end = self._next(_LINE_END, place)
            found = self._next(self._inline, place)
            if not (found and line_end and found.start() < line_end.start()):
                return line_end.start() if line_end else place
            place = found.end()
            if not found["skipped"]:
                self._replace(found.start(), place, MASK * len(found[0]))
                self._note_syntax(found.start(), place)

    def _next(self, pattern: "str | regex.Pattern[str]", place: int) -> "regex.Match[str] | None":
        """Search, but never the same text twice: many openings may wait for the same closing."""
        found = self._searches.get(pattern)
        if pattern not in self._searches or (found and found.start() < place):
            compiled = regex.compile(pattern) if isinstance(pattern, str) else pattern
            found = self._searches[pattern] = compiled.search(self._text, place)
        return found

    def _note_syntax(self, start: int, end: int) -> None:
        syntax = self._text[start:end]
        if syntax.lstrip().startswith(("{{<", "{{%", "<")):
            self._found.labels += (
                found.span() for found in _LABEL.finditer(self._text, start, end)
            )
            syntax = _LABEL.sub("", syntax)
        self._found.hidden.append((start, syntax))

    def _note_title(self, line: "regex.Match[str]") -> None:
        if line["title"]:
            self._found.titles.append(line.span("title"))

    def _hide(self, start: int, end: int) -> int:
        self._found.hidden.append((start, self._text[start:end]))
        return self._replace(start, end, blanked(self._text[start:end]))

    def _replace(self, start: int, end: int, new: str) -> int:
        self._pieces += [self._text[self._copied : start], new]
        self._copied = end
        return end
