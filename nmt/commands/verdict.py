"""Print a verdict, at the end of `nmt train` and of `nmt info`."""

import shlex
import textwrap
from collections.abc import Callable

from nmt.store.config import Direction
from nmt.store.verdict import Advice, Verdict

LABEL_WIDTH, TEXT_WIDTH = 12, 68


def _same_command(advice: Advice) -> str:
    folder = ", and a new -o" if advice.needs_new_folder else ""
    return f"Repeat its `nmt train` command with {shlex.join(advice.options)}{folder}."


def verdict_rows(verdict: Verdict, command: Callable[[Advice], str] = _same_command) -> str:
    """`command` gives the line that acts on a piece of advice."""
    lines = []
    for index, each in enumerate(verdict.judgements):
        way = f"From {Direction(each.source, each.target)}: " if verdict.judgements[1:] else ""
        lines += _wrapped("" if index else "Verdict", way + each.text)
    for label, advice in zip(("Helps most", "Or else"), verdict.advice, strict=False):
        lines += _wrapped(label, advice.text)
        if advice.options:
            lines.append(" " * LABEL_WIDTH + command(advice))  # on one line, to be copied
    return "\n".join(lines)


def _wrapped(label: str, text: str) -> list[str]:
    first, *rest = textwrap.wrap(text, TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [label.ljust(LABEL_WIDTH) + first, *(" " * LABEL_WIDTH + line for line in rest)]
