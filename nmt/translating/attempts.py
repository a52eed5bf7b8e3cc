"""One sentence's translation: what to show the model, what it got wrong, and what to try next."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from nmt.search.hypotheses import Hypothesis
from nmt.search.loops import is_loop
from nmt.spans.marked import HOLE, Marked, Role
from nmt.spans.masking import Masked, mask, stand_in_styles
from nmt.spans.numbers import changed_numbers, with_numbers_protected
from nmt.spans.placement import place
from nmt.spans.protection import without_inventions
from nmt.text.normalisation import in_capitals, in_sentence_case, tidy
from nmt.text.scripts import has_letters
from nmt.tokenization.tokenizer import UNWRITTEN, Tokenizer, output_text
from nmt.translating.glossary import has_terms

# Warn of a translation under `_SHORT_SHARE` of its expected length, unless that length is small.
_MIN_EXPECTED_TOKENS, _SHORT_SHARE = 12, 0.4


@dataclass(frozen=True)
class Candidate:
    text: Marked
    log_probability: float = 0.0
    length: int = 0  # in tokens; 0 if the text does not come from the model
    warnings: tuple[str, ...] = ()
    remembered: bool = False  # it comes from the translation memory


@dataclass(frozen=True)
class Context:
    """The tokenizer, languages and length ratio that all sentences share."""

    tokenizer: Tokenizer
    source_language: str | None  # without a region
    target_language: str | None
    length_ratio: float


@dataclass(frozen=True)
class _Output:
    hypothesis: Hypothesis
    text: str  # with a hole for each span of `order`
    order: list[int]
    lost: int  # how many spans the model left out
    numbers: list[str]  # the source's numbers that the model changed or left out
    unusable: bool  # it is blank, or lacks a glossary term

    @property
    def faults(self) -> float:
        if self.unusable:
            return math.inf
        return self.lost + len(self.numbers) + self.text.count(UNWRITTEN)


@dataclass(frozen=True)
class _Attempt:
    source: Marked
    masked: Masked
    tokens: list[int]
    found: list[Hypothesis]
    best: _Output
    repaired: list[str]  # numbers that were hidden from the model and copied into the translation


class SentenceAttempts:
    """The attempts to translate one sentence, until one has no fault or nothing is left to try.

    The caller translates `request` and passes the result to `answer`, until `request` is None.

    Glossary terms and numbers are first shown to the model as they are, since it then translates
    the words around them best. They are hidden as spans only once it has got them wrong.
    """

    def __init__(self, source: Marked, context: Context) -> None:
        self._context, self._original = context, source
        self._terms = [span for span in source.spans if span.role is Role.TERM]
        self._capitals = self._is_in_capitals(source.without_terms())
        self._styles = stand_in_styles(list(context.tokenizer.placeholders))
        self._terms_hidden = False
        self._numbers_hidden: list[str] = []
        self._kept: _Attempt | None = None
        self.request: str | None = None
        if has_letters(source.text):
            self._prepare_request()

    @property
    def source(self) -> Marked:
        """The source, with the spans that it had in the best attempt so far."""
        return self._kept.source if self._kept else self._original

    def answer(self, tokens: list[int], found: list[Hypothesis]) -> None:
        """Record the hypotheses for `request`, encoded as `tokens`, and set the next request."""
        outputs = (
            self._check_hypothesis(self._source, self._masked, hypothesis) for hypothesis in found
        )
        best = next(outputs)
        if best.faults:
            best = min([best, *outputs], key=lambda output: output.faults)
        if not self._kept or best.faults < self._kept.best.faults or self._kept.best.unusable:
            self._kept = _Attempt(
                self._source, self._masked, tokens, found, best, self._numbers_hidden
            )
        self.request = None
        if best.unusable and self._terms and not self._terms_hidden:
            self._terms_hidden = True
        elif best.numbers and not self._numbers_hidden:
            self._numbers_hidden = best.numbers
        elif (
            (best.unusable or best.lost or best.numbers)
            and self._masked.stand_ins
            and len(self._styles) > 1
        ):
            del self._styles[0]
        else:
            return
        self._prepare_request()

    def candidates(self, count: int, phrases: Mapping[str, str]) -> list[Candidate]:
        """Return up to `count` translations, best first.

        `phrases` maps each phrase that a pair of tags encloses in `source` to its translation.
        """
        kept = self._kept
        if kept is None:
            return [Candidate(self._with_first_capital(self._original))]
        if kept.best.unusable:
            warning = "the model gave nothing, so the source is copied"
            return [Candidate(self._original, warnings=(warning,))]
        if count == 1:
            return [self._candidate(kept, kept.best, phrases)]
        return [
            self._candidate(kept, each, phrases)
            for each in islice(self._usable_outputs(kept), count)
        ]

    def _usable_outputs(self, kept: _Attempt) -> Iterator[_Output]:
        yield kept.best
        for hypothesis in kept.found:
            if hypothesis is not kept.best.hypothesis:
                output = self._check_hypothesis(kept.source, kept.masked, hypothesis)
                if not output.unusable:
                    yield output

    def _prepare_request(self) -> None:
        source = self._original if self._terms_hidden else self._original.without_terms()
        if self._numbers_hidden:
            source = with_numbers_protected(source, self._numbers_hidden)
        self._source = source
        if self._capitals:
            source = replace(
                source, text=in_sentence_case(source.text, self._context.source_language)
            )
        self._masked = mask(source, self._styles[0])
        self.request = self._masked.text

    def _is_in_capitals(self, source: Marked) -> bool:
        """Return whether the source is all in capitals, and is better shown in sentence case.

        A model that was trained on capitals knows them better than sentence case. Its tokenizer
        then needs fewer tokens for the capitals.
        """
        if not source.text.isupper():
            return False
        text = source.text.replace(HOLE, "")
        ordinary = in_sentence_case(text, self._context.source_language)
        written, recased = self._context.tokenizer.encode_sources([text, ordinary])
        return len(recased) <= len(written)

    def _check_hypothesis(self, source: Marked, masked: Masked, hypothesis: Hypothesis) -> _Output:
        text, order = masked.find(output_text(self._context.tokenizer, hypothesis.tokens))
        text = tidy(without_inventions(text, source))
        if self._capitals:
            text = in_capitals(text, self._context.target_language)
        shown_plainly = self._terms and not any(span.role is Role.TERM for span in source.spans)
        unusable = not any(map(str.isalnum, text)) or bool(
            shown_plainly and not has_terms(text, self._terms)
        )
        numbers = changed_numbers(source.visible()[0], text)
        return _Output(
            hypothesis, text, order, len(masked.stand_ins) - len(order), numbers, unusable
        )

    def _candidate(self, kept: _Attempt, output: _Output, phrases: Mapping[str, str]) -> Candidate:
        found, source = output.hypothesis, kept.source
        warnings = list(self._warnings(kept, output))
        if output.order == sorted(output.order) and output.text == tidy(source.visible()[0]):
            text = source  # with its own spacing, and its tags exactly where they were
        elif source.spans:
            text, moved = place(source, output.text, output.order, phrases)
            if moved:
                warnings.append("placeholders were put back in the source's order")
        else:
            text = Marked(output.text)
        text = self._with_first_capital(text)
        return Candidate(text, found.log_probability, found.length, tuple(warnings))

    def _warnings(self, kept: _Attempt, output: _Output) -> Iterator[str]:
        found, context = output.hypothesis, self._context
        expected = context.length_ratio * (len(kept.tokens) - len(context.tokenizer.prefix))
        if found.cut_off:
            yield "the translation ran to its length limit"
        elif found.blocked:
            yield "the first translation looped, so repeats were blocked"
        elif is_loop(found.tokens, kept.tokens):
            yield "the translation loops"
        elif expected >= _MIN_EXPECTED_TOKENS and found.length < _SHORT_SHARE * expected:
            yield "the translation is far shorter than its source, and may leave something out"
        if context.tokenizer.unknown in kept.tokens:
            yield "the model cannot read a character of the source, and may leave it out"
        if context.tokenizer.unknown in found.tokens:
            outcome = f"{UNWRITTEN} stands for it" if UNWRITTEN in output.text else "it is guessed"
            yield f"the model cannot write a character that it needs here, so {outcome}"
        if output.numbers:
            yield f"the number {', '.join(output.numbers)} is changed or missing"
        if kept.repaired:
            yield f"the model changed the number {', '.join(kept.repaired)}, so it was copied"
        if output.lost:
            lost = [kept.source.spans[i] for i in kept.masked.stand_ins if i not in output.order]
            names = ", ".join(tidy(span.text)[:40] for span in lost[:3])
            yield f"the model left out {names}, which was put back at a guessed place"
        if output.text.casefold() == tidy(kept.source.visible()[0]).casefold():
            # Names and titles stay as they are, but they have few words, or capitals on all.
            words = [word for word in kept.masked.text.split() if has_letters(word)]
            if len(words) >= 3 and not all(word[0].isupper() for word in words):
                yield "the translation is the same as the source"

    def _with_first_capital(self, text: Marked) -> Marked:
        """Return `text`, with a capital on a lower-case glossary term that opens the sentence."""
        if not (self._terms and text.text.startswith(HOLE) and text.spans[0].role is Role.TERM):
            return text
        first, *rest = text.spans
        opening = self._original.without_terms().text.lstrip(HOLE)[:1]
        if opening.isupper() and first.text.split()[0].islower():
            capital = in_capitals(first.text[0], self._context.target_language)
            first = replace(first, text=capital + first.text[1:])
        return Marked(text.text, (first, *rest))
