"""Read the user's glossary and translation memory."""

import logging
from dataclasses import replace
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.pairs import Pairs, Reading
from nmt.pipeline.attempts import Candidate
from nmt.text.glossary import Glossary
from nmt.text.lines import tidy
from nmt.text.protection import protect
from nmt.text.spans import HOLE, Marked, partners

log = logging.getLogger(__name__)


def _read(path: Path, reading: Reading) -> Pairs:
    from nmt.formats.corpus import read_corpus  # most runs need none of its libraries

    return read_corpus(path, replace(reading))


def read_glossary(paths: list[Path], reading: Reading) -> Glossary:
    terms: dict[str, str] = {}
    for path in paths:
        for pair in _read(path, reading):
            source, target = (tidy(side.replace(HOLE, "")) for side in pair)
            if not (source and target):
                raise NmtError(
                    f"{path}: the entry {source or target!r} has only one side. Give it both; to "
                    "keep a term as it is, write it twice."
                )
            if terms.get(source, target) != target:
                log.warning(f"{path}: {source!r} is given twice. Using {target!r}, the later.")
            terms[source] = target
    return Glossary(terms.items())


class Memory:
    """Exact matches, apart from spacing and the form of accents. A later entry wins."""

    def __init__(self, paths: list[Path], reading: Reading) -> None:
        pairs = (pair for path in paths for pair in _read(path, reading))
        self._targets = {tidy(source): kept for source, target in pairs if (kept := tidy(target))}

    def recall(self, text: Marked) -> Candidate | None:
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
