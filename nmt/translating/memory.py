"""The user's translation memory, whose exact matches are used in place of the model."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.marked import Marked, partners
from nmt.spans.protection import protect
from nmt.text.normalisation import tidy
from nmt.translating.attempts import Candidate


class TranslationMemory:
    """Finds exact matches, ignoring spacing and Unicode normal form.

    Of several translations of one source, the commonest wins, and in a tie the latest.
    """

    def __init__(self, paths: list[Path], options: CorpusOptions) -> None:
        from nmt.formats.corpora.corpus import read_corpus  # slow to import, and seldom needed

        pairs = (pair for path in paths for pair in read_corpus(path, replace(options)))
        self._targets: dict[str, str] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for source, target in ((tidy(source), tidy(target)) for source, target in pairs):
            counts[source, target] += 1
            leader = self._targets.get(source, target)
            if target and counts[source, target] >= counts[source, leader]:
                self._targets[source] = target

    def recall(self, text: Marked) -> Candidate | None:
        """Return the stored translation of `text`, or None if there is no usable one."""
        source = tidy(text.without_terms().render())
        if not (target := self._targets.get(source) if source else None):
            return None
        found, own = protect(target), protect(source)
        alike = sorted(s.text for s in found.spans) == sorted(s.text for s in own.spans)
        if markup := {span.text: span for span in text.spans if span.markup}:
            # A document's markup must not be lost, nor lose its nesting.
            found = found.replaced(lambda span: markup.get(span.text, span))
            kept = sum(span.markup for span in found.spans) == sum(s.markup for s in text.spans)
            if not (alike and kept and len(partners(found.spans)) == len(partners(text.spans))):
                return None
        warning = "the memory's translation has other placeholders or links than its source"
        return Candidate(found, warnings=() if alike else (warning,), remembered=True)
