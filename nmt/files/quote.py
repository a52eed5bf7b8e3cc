"""Count what a translation would take, as a quote needs it: words, repetitions and matches."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import regex

from nmt.spans.marked import HOLE, Marked
from nmt.text.normalisation import tidy
from nmt.text.scripts import UNSPACED

if TYPE_CHECKING:  # which is slow to import, and `--help` needs only the bands
    from nmt.translating.pipeline import Pipeline

EXACT, REPEATED, NEW = "100%", "Repeated", "New"
_CLOSE_BANDS = {95: "95-99%", 85: "85-94%", 75: "75-84%"}  # by their least percentage
BANDS = EXACT, REPEATED, *_CLOSE_BANDS.values(), NEW

# As word processors count: whatever stands between spaces, or one character of a script without.
_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*+|(?:(?![{UNSPACED}])\w)[^\s{UNSPACED}]*+")


@dataclass
class Quote:
    """The sentences and words of each band. A sentence is in the first band that it fits."""

    sentences: Counter[str] = field(default_factory=Counter)
    words: Counter[str] = field(default_factory=Counter)
    _seen: set[str] = field(default_factory=set, repr=False, compare=False)

    def add(self, texts: Iterable[Marked], pipeline: "Pipeline") -> None:
        """Count these texts against the memory of `pipeline`. Spans are not words."""
        for text in texts:
            for sentence, percent in pipeline.match_sentences(text):
                wording = tidy(sentence.visible()[0])
                if percent == 100:
                    band = EXACT
                elif wording in self._seen:
                    band = REPEATED
                else:
                    bands = (name for least, name in _CLOSE_BANDS.items() if percent >= least)
                    band = next(bands, NEW)
                self._seen.add(wording)
                self.sentences[band] += 1
                self.words[band] += len(_WORD.findall(wording.replace(HOLE, " ")))
