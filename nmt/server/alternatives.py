"""Leave out the alternatives that have a fault, since a client shows them with no warning."""

from dataclasses import replace

from nmt.evaluation.faults import find_faults
from nmt.spans.comparison import Comparison
from nmt.spans.numbers import changed_numbers
from nmt.spans.respelling import read_text
from nmt.store.config import ModelConfig
from nmt.text.languages import base_language
from nmt.text.lengths import expected_ratio
from nmt.tokenization.tokenizer import UNWRITTEN
from nmt.translating.results import Translation


def remove_faulty_alternatives(result: Translation, config: ModelConfig) -> Translation:
    if len(result.alternatives) < 2:
        return result
    codes = config.source_language, config.target_language
    source, target = (code and base_language(code) for code in codes)
    ratio = expected_ratio(source, target, config.decoding.letter_ratio)
    comparison = Comparison((source, target), ratio)

    spellings = config.chosen_spellings
    original = read_text(result.source, spellings.source)

    def has_fault(text: str) -> bool:
        read = read_text(text, spellings.target)
        return bool(
            UNWRITTEN in text
            or find_faults(text, [result.translation], result.source)
            or comparison.missing(original, read)
            or comparison.is_incomplete(result.source, text)
            or changed_numbers(read, original, (target, source))  # one from nowhere
        )

    best, *others = result.alternatives
    return replace(
        result, alternatives=[best, *(e for e in others if not has_fault(e.translation))]
    )
