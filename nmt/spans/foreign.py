"""Hide text that a model has no pieces for, and would drop or garble, so that it is copied."""

from collections.abc import Callable

import regex

from nmt.spans.marked import FOREIGN, HOLE, Marked
from nmt.text.scripts import UNSPACED

# A word with any symbols that it touches, as in 5€, m² or C#; or any other character.
_UNIT = regex.compile(
    rf"(?:[^\W{UNSPACED}]|(?!{HOLE})[\p{{S}}\p{{No}}&#%@§]|(?<=\d)[.,](?=\d))++|[^\s{HOLE}]\p{{M}}*+"
)


def protect_foreign_words(text: Marked, knows: Callable[[str], bool]) -> Marked:
    """Return `text` with a protected span for each word or symbol that `knows` rejects."""
    if knows(text.text.replace(HOLE, " ")):
        return text
    stretches: list[list[int]] = []
    for unit in _UNIT.finditer(text.text):
        # Twice over, because a vocabulary may have a mark only for the start of a word.
        if knows(unit[0] * 2 if len(unit[0]) == 1 else unit[0]):
            continue
        # Neighbouring words stay together, or the model could change their order.
        if stretches and text.text[stretches[-1][1] : unit.start()] in ("", " "):
            stretches[-1][1] = unit.end()
        else:
            stretches.append([*unit.span()])
    return text.protecting(stretches, FOREIGN)
