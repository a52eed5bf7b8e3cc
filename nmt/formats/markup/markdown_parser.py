"""markdown-it, set up so that inline tokens can be traced back to their text."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from nmt.formats.core.density import limit_pieces

Rule = Callable[[StateInline, bool], bool]

_LINE_END = re.compile(r" *+\\?\n[ \t]*+")


def _recording_end_offset(rule: Rule) -> Rule:
    def noted(state: StateInline, silent: bool) -> bool:
        count = len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noted


class _Counted(list[Token]):
    """A short row is filled up with cells, so a page's blocks cannot be counted beforehand."""

    def __init__(self, name: str, size: int) -> None:
        self._name, self._size, self._blocks = name, size, 0

    def append(self, token: Token) -> None:
        if token.nesting >= 0 and token.type != "inline":
            self._blocks += 1
            limit_pieces(self._name, self._blocks, self._size, "blocks and cells")
        super().append(token)


def blocks_of(name: str, text: str, is_mdx: bool, references: dict[str, object]) -> list[Token]:
    parser, blocks = markdown_parser(is_mdx), _Counted(name, len(text))
    state = StateCore(text, parser, references)
    state.tokens = blocks
    parser.core.process(state)
    return blocks


@cache
def markdown_parser(is_mdx: bool = False) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(deflist_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.block.ruler.disable("math_block")  # it takes quadratic time, and formulas are hidden
    if is_mdx:  # where indentation means nothing, and Markdown goes on inside tags
        parser.block.ruler.disable(["code", "html_block"])
    parser.core.ruler.disable(["inline", "text_join"])  # `traced` parses each block's text
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if rule not in (rules_inline.text, rules_inline.emphasis.tokenize):
            ruler.at(name, _recording_end_offset(rule))
    return parser


def traced(text: str, references: dict[str, object]) -> Iterator[tuple[Token, int, int]]:
    """Yield the inline tokens of `text`, each with its start and end. An autolink is one token."""
    parser, start, in_autolink = markdown_parser(), 0, False
    for token in parser.inline.parse(text, parser, references, []):
        if token.markup == "autolink":
            in_autolink = not in_autolink
        if in_autolink:
            continue
        if token.type == "text":
            end = start + len(token.content)
        elif token.type.endswith("break") and (found := _LINE_END.match(text, start)):
            end = found.end()
        elif token.type == "link_open":
            end = start + 1
        elif token.tag in ("em", "strong", "s"):
            end = start + len(token.markup)
        else:
            end = token.meta["end"]
        yield token, start, end
        start = end
