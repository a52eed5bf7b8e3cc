"""Find a glossary's terms that a translation lacks, and those that it must not use."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nmt.checking.entries import Direction, quoted, wording_of
from nmt.formats.corpora.pairs import CorpusOptions, Pair
from nmt.spans.marked import Marked, Role
from nmt.spans.respelling import Spellings, read_marked, read_text
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import normalise_source, tidy
from nmt.translating.glossary import Glossary, read_glossary
from nmt.translating.terms.matching import Wanted, find_terms


class TermChecker:
    def __init__(self, paths: list[Path], direction: Direction, spellings: Spellings) -> None:
        known, forbidden = direction.options, list[Pair]()
        languages = known.source_language, known.target_language
        options = CorpusOptions(None, None, known.encoding, *languages)
        self._glossary = read_glossary(paths, replace(options, forbidden=forbidden)).in_spellings(
            spellings
        )
        self._spellings = spellings
        self._language = direction.languages[1]
        # By source term. One that is listed with none is forbidden everywhere.
        self._forbidden: defaultdict[str, list[str]] = defaultdict(list)
        for source, target in forbidden:
            self._forbidden[tidy(normalise_source(source))] += filter(
                None, [read_text(tidy(target), spellings.target)]
            )
        self._everywhere = self._forbidden.pop("", [])
        # Each term stands for its own number, which no change of case can alter.
        numbered = ((source, str(number)) for number, source in enumerate(self._forbidden))
        self._watched = Glossary(numbered, known.source_language).in_spellings(spellings)
        self._by_number = list(self._forbidden.values())

    def faults(self, source: Marked, target: Marked) -> Iterator[Fault]:
        source, target = map(read_marked, (source, target), self._spellings)
        text = Marked(normalise_source(wording_of(source, "…")))
        written = wording_of(target, "…")
        terms = {s.text: s.name for s in self._glossary.mark_terms(text).spans}
        watched = (span for span in self._watched.mark_terms(text).spans if span.role is Role.TERM)
        banned = [term for span in watched for term in self._by_number[int(span.text)]]
        missing = [term for term in terms if not self._has(written, term, [])]
        used = [term for term in [*banned, *self._everywhere] if self._has(written, term, [*terms])]
        if used:
            advice = f". Write {quoted(missing[0])}" if missing else ""
            yield Fault(
                FaultKind.TERM_FORBIDDEN, ", ".join(map(quoted, dict.fromkeys(used))) + advice
            )
        elif missing:
            wanted = (f"{quoted(term)} for {quoted(terms[term])}" for term in missing)
            yield Fault(FaultKind.TERM_MISSING, f"write {', '.join(wanted)}")

    def _has(self, text: str, term: str, approved: list[str]) -> bool:
        """In any form or case, or in a compound; but not as a part of an `approved` term."""
        for case in str, str.lower:
            wanted = [
                Wanted(case(each), may_end_compound=True, may_begin_compound=True)
                for each in [*approved, term]
            ]
            if find_terms(case(text), wanted, self._language)[-1]:
                return True
        return False
