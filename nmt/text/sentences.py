"""Where the sentences of a line end."""

from functools import lru_cache

import regex
import sentencex

from nmt.text.languages import base_language
from nmt.text.scripts import joins_closely

# sentencex keeps a quotation whole however many sentences it has, and takes a glottal stop's
# apostrophe for the start of one. So it is shown no quotation marks.
_QUOTES = regex.compile(r"""["“”„«»「」『』]|(?<!\w)['‘’‚]|['‘’](?!\w)""")
_INNER_STOP = regex.compile(r"[\p{STerm}…;]\W{0,9}[\w\ufffc]")
_BETWEEN = regex.compile(r"""(?r)[\s"“”„«»「」『』'‘’‚]*+""")
_CLOSING = regex.compile(r"""(?:\s»(?=\s)|["“”«»'‘’]++(?=\s)|[”’」』]++)?\s*+""")


def sentence_starts(text: str, language: str | None) -> list[int]:
    """The place where each sentence but the first begins."""
    if not _INNER_STOP.search(text):
        return []
    plain = _QUOTES.sub(" ", text)
    starts = []
    for sentence in sentencex.get_sentence_boundaries(_code(language), plain)[1:]:
        words = sentence["text"].lstrip()
        first = sentence["start_index"] + len(sentence["text"]) - len(words)
        between = _BETWEEN.match(text, 0, first)
        closing = between and _CLOSING.match(text, between.start(), first)
        if not (words and between and closing and between.start()):
            continue
        spaced = any(map(str.isspace, between[0]))
        reported = words[0].islower() and between[0].strip()  # as in: "Go!" he said.
        stop = text[between.start() - 1]
        if not reported and (spaced or joins_closely(stop, stop)):
            starts.append(closing.end())
    return starts


@lru_cache
def _code(language: str | None) -> str:
    return base_language(language) if language else "en"
