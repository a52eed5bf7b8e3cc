"""Count what a system takes from the user's own wording: a memory's lines, a glossary's terms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nmt.evaluation.comparison import TermUse
from nmt.evaluation.references import TestSet
from nmt.spans.marked import Role, Span
from nmt.spans.protection import protect
from nmt.text.languages import base_language
from nmt.text.normalisation import normalise_source
from nmt.translating.glossary import Glossary, has_terms
from nmt.translating.results import Translation
from nmt.translator import Translator


def count_remembered(translator: Translator, results: Iterable[Translation]) -> int:
    """Return the number of lines that the memory holds exactly, whole or a sentence of them."""

    def is_remembered(result: Translation) -> bool:
        recalled = (pair.source for pair in result.sentences if pair.origin == "memory")
        sentences = (source.revert_terms().render() for source in recalled)
        return any(map(translator.remembers, [result.source, *sentences]))

    return sum(map(is_remembered, results))


def count_terms(glossary: Glossary, test: TestSet, lines: Sequence[str]) -> TermUse:
    """Count each term in a source as used if the translation has it once more, in any form."""
    language = test.language and base_language(test.language)
    used = total = 0
    for source, line in zip(test.sources, lines, strict=True):
        seen: dict[str, list[Span]] = defaultdict(list)
        for span in glossary.mark_terms(protect(normalise_source(source))).spans:
            if span.role is Role.TERM:
                seen[span.text].append(span)
                used += has_terms(line, seen[span.text], language)
                total += 1
    return TermUse(used, total)
