"""Choose a number for the model to see in the place of a placeholder that holds one.

Shown a stand-in, a model takes the count for a name, and writes "Sie haben {n}-Nachrichten".
"""

import re
from dataclasses import replace

from nmt.spans.marked import Marked, Role, Span

_NAME = r"(?:n|nb|num|number|total|(?:\w*_)?count|\w*Count|num(?:_|(?=[A-Z]))\w+)"
_COUNT = re.compile(
    r"#|%L?n|%(?:\d+\$)?(?:\(\w+\))?[,']?(?:ll|[lzj])?[diu]|%(?:\d+\$)?<PRI[du]\w+>"
    rf"|[$%#]?\{{\{{? ?\$?{_NAME} ?\}}\}}?|%\({_NAME}\)s|[:$]{_NAME}|%{_NAME}%"
    r"|\{\w*(?::,?[dn]|, ?number(?:, ?integer)?)\}"
)
_BRANCH_FOR_ONE = re.compile(r"(?:\bone|=1)\s*\{$")
# These take the commonest plural form in most languages, and models seldom spell them out.
_EXAMPLES = "25", "36", "47", "58", "69", "78", "87", "96"


def add_counts(text: Marked) -> Marked:
    """Return `text` with an example on each count that its file has given none."""
    if not (text.spans and any(_COUNT.fullmatch(span.text) for span in text.spans)):
        return text
    taken = " ".join([text.text, *(span.example for span in text.spans)])
    free = [number for number in _EXAMPLES if number not in taken]
    unused, is_singular = iter(free), False

    def with_example(span: Span) -> Span:
        nonlocal unused, is_singular
        if span.role is Role.BREAK:
            unused, is_singular = iter(free), bool(_BRANCH_FOR_ONE.search(span.text))
        if span.example or span.role is not Role.WORD or not _COUNT.fullmatch(span.text):
            return span
        example, is_singular = "1" if is_singular else next(unused, ""), False
        return replace(span, example=example)

    return text.replaced(with_example)
