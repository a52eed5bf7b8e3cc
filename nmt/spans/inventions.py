"""Remove the placeholders, tags and links that a model has made up.

The model saw none of the source's spans, so any in its output are its own.
"""

import regex

from nmt.spans.marked import HOLE, LINK, Marked
from nmt.spans.patterns import MAY_HAVE_SPAN, any_span

_PROSE = "pair", "options", "path", "identifier", "footnote", "sign"  # kinds that harm nothing
_BARE = regex.compile(r"(?<!\d\s?)%[sd]\b")  # unlike the % of "5 %ige" or "%5", never prose
_SYNTAX_SIGNS = "{}", "<>", "`"


def remove_invented_spans(translation: str, source: Marked) -> tuple[str, list[str]]:
    """Return the translation without what would pass for syntax, and all that was removed."""
    if not (MAY_HAVE_SPAN.search(translation.replace(HOLE, " ")) or ">" in translation):
        return translation, []
    own = {span.text for span in source.spans}
    syntax = "".join(span.text for span in source.spans if not span.markup and span.name != LINK)
    removed: list[str] = []

    def kept(found: "regex.Match[str]") -> str:
        kind, text = str(found.lastgroup), found[0]
        if kind == "pair":
            return found["open"] + any_span().sub(kept, found["inner"]) + found["close"]
        is_prose = (
            kind in _PROSE
            # The source has such text too, but a tag inside it kept it from being a span.
            or (text[0] in "{<`" and text[0] in source.text)
            or (
                "percent" in kind
                and "%" not in syntax
                and not _BARE.match(found.string, found.start())
            )
            # A missing space can make a domain of two words.
            or (kind == "link" and not {*text} & {*"/@"})
        )
        if is_prose and text not in own:
            return text
        removed.append(text)
        return ""

    text = HOLE.join(any_span().sub(kept, piece) for piece in translation.split(HOLE))
    for signs in _SYNTAX_SIGNS:
        for sign in signs if signs[0] in syntax else "":
            if sign in text and sign not in source.text:
                removed.append(sign)
                text = text.replace(sign, "")
    return text, removed
