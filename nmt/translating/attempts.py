"""One sentence's translation: what to show the model, what it got wrong, and what to try next."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import regex

from nmt.search.hypotheses import Hypothesis
from nmt.search.loops import is_loop
from nmt.spans.comparison import Comparison, with_protected
from nmt.spans.inventions import without_inventions
from nmt.spans.marked import HOLE, Marked, Role
from nmt.spans.masking import Masked, mask
from nmt.spans.placement import place
from nmt.store.config import Decoding
from nmt.text.normalisation import in_capitals, in_sentence_case, is_in_capitals, tidy
from nmt.text.scripts import WORD, has_letters, is_prose
from nmt.tokenization.tokenizer import UNWRITTEN, Tokenizer, output_text
from nmt.translating.confidence import confidence
from nmt.translating.glossary import has_terms

INCOMPLETE = "the translation is far shorter than its source, and may leave something out"

_WORD = regex.compile(WORD)
_MOST_LISTED = 3


# These are made for every sentence, and a tuple takes a fifth of a frozen dataclass's time to make.
class Candidate(NamedTuple):
    text: Marked
    log_probability: float = 0.0
    length: int = 0  # in tokens; 0 if the text does not come from the model
    warnings: tuple[str, ...] = ()
    remembered: bool = False  # it comes from the translation memory
    repairs: tuple[str, ...] = ()
    confidence: float | None = None


@dataclass(frozen=True)
class Context:
    """The tokenizer, languages and rules that all sentences share."""

    tokenizer: Tokenizer
    source_language: str | None  # without a region
    target_language: str | None
    comparison: Comparison
    stand_in_styles: Sequence[Sequence[str] | str]
    decoding: Decoding


class _Output(NamedTuple):
    hypothesis: Hypothesis
    text: str  # with a hole for each span of `order`
    order: list[int]
    lost: int  # how many spans the model left out
    missing: list[str]  # the source's numbers, symbols and names that it changed or left out
    removed: list[str]  # the spans that it made up or repeated
    incomplete: bool
    unusable: bool  # it is blank, or lacks a glossary term

    @property
    def faults(self) -> float:
        if self.unusable:
            return math.inf
        details = self.lost + len(self.missing) + len(self.removed) + self.text.count(UNWRITTEN)
        return details + self.incomplete


class _Attempt(NamedTuple):
    source: Marked
    masked: Masked
    tokens: list[int]
    found: list[Hypothesis]
    best: _Output
    repaired: list[str]  # what was hidden from the model and copied into the translation


class SentenceAttempts:
    """The attempts to translate one sentence, until one has no fault or nothing is left to try.

    The caller translates `request` and passes the result to `answer`, until `request` is None.

    Glossary terms, numbers and symbols are first shown to the model as they are, since it then
    translates the words around them best. They are hidden as spans only once it has got them wrong.
    """

    def __init__(self, source: Marked, context: Context) -> None:
        self._context, self._original = context, source
        self._terms = [span for span in source.spans if span.role is Role.TERM]
        self._capitals = self._is_in_capitals(source.without_terms())
        self._styles = context.stand_in_styles
        self._terms_hidden = False
        self._with_examples = any(span.example for span in source.spans)
        self._copied: list[str] = []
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
        source, masked = self._source, self._masked
        best = self._check_hypothesis(source, masked, found[0])
        if best.faults:
            others = (self._check_hypothesis(source, masked, each) for each in found[1:])
            best = min([best, *others], key=lambda output: output.faults)
        if not self._kept or best.faults < self._kept.best.faults or self._kept.best.unusable:
            self._kept = _Attempt(self._source, self._masked, tokens, found, best, self._copied)
        self.request = None
        if best.unusable and self._terms and not self._terms_hidden:
            self._terms_hidden = True
        elif best.missing and not self._copied:
            self._copied = best.missing
        elif (best.unusable or best.lost or best.removed) and self._with_examples:
            self._with_examples = False
        elif (
            (best.unusable or best.lost or best.missing)
            and self._masked.stand_ins
            and len(self._styles) > 1
        ):
            self._styles = self._styles[1:]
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
            sure = 0.0 if self._context.decoding.confidence else None
            return [Candidate(self._original, warnings=(warning,), confidence=sure)]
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
        if self._copied:
            source = with_protected(source, self._copied)
        self._source = source
        if self._capitals:
            source = replace(
                source, text=in_sentence_case(source.text, self._context.source_language)
            )
        self._masked = mask(source, self._styles[0], self._with_examples)
        self.request = self._masked.text

    def _is_in_capitals(self, source: Marked) -> bool:
        """Return whether the source is all in capitals, and is better shown in sentence case.

        A model that was trained on capitals knows them better than sentence case. Its tokenizer
        then needs fewer tokens for the capitals.
        """
        if not is_in_capitals(source.text):
            return False
        text = source.text.replace(HOLE, "")
        ordinary = in_sentence_case(text, self._context.source_language)
        written, recased = self._context.tokenizer.encode_sources([text, ordinary])
        return len(recased) <= len(written)

    def _check_hypothesis(self, source: Marked, masked: Masked, hypothesis: Hypothesis) -> _Output:
        text, order, repeated = masked.find(output_text(self._context.tokenizer, hypothesis.tokens))
        text, removed = without_inventions(text, source)
        if removed or repeated:
            removed += (source.spans[index].text for index in repeated)
            text = tidy(text)
        if self._capitals:
            text = in_capitals(text, self._context.target_language)
        shown_plainly = self._terms and not any(span.role is Role.TERM for span in source.spans)
        unusable = not any(map(str.isalnum, text)) or bool(
            shown_plainly and not has_terms(text, self._terms, self._context.target_language)
        )
        comparison, shown = self._context.comparison, source.visible()[0]
        return _Output(
            hypothesis,
            text,
            order,
            lost=len(masked.stand_ins) - len(order),
            missing=comparison.missing(shown, text),
            removed=removed,
            incomplete=comparison.is_incomplete(shown, text),
            unusable=unusable,
        )

    def _candidate(self, kept: _Attempt, output: _Output, phrases: Mapping[str, str]) -> Candidate:
        found, source = output.hypothesis, kept.source
        shown = tidy(source.visible()[0]) if source.spans or self._capitals else kept.masked.text
        warnings = list(self._warnings(kept, output, shown))
        if output.text == shown and output.order == sorted(output.order):
            text = source  # with its own spacing, and its tags exactly where they were
        elif source.spans:
            text, moved = place(source, output.text, output.order, phrases)
            if moved:
                warnings.append("placeholders were put back in the source's order")
        else:
            text = Marked(output.text)
        text = self._with_first_capital(text)
        repairs = tuple(_repairs(kept, output)) if found.blocked or kept.repaired else ()
        sure = confidence(kept.masked.text, kept.tokens, found, output.text, self._context.decoding)
        scores = found.log_probability, found.length
        return Candidate(text, *scores, (*warnings,), repairs=repairs, confidence=sure)

    def _warnings(self, kept: _Attempt, output: _Output, source: str) -> Iterator[str]:
        found, context = output.hypothesis, self._context
        if found.cut_off:
            yield "the translation ran to its length limit"
        elif not found.blocked and is_loop(found.tokens, kept.tokens):
            yield "the translation loops"
        elif output.incomplete:
            yield INCOMPLETE
        if context.tokenizer.unknown in kept.tokens:
            yield "the model cannot read a character of the source, and may leave it out"
        if context.tokenizer.unknown in found.tokens:
            outcome = f"{UNWRITTEN} stands for it" if UNWRITTEN in output.text else "it is guessed"
            yield f"the model cannot write a character that it needs here, so {outcome}"
        if inflected := [span.name for span in kept.source.spans if span.is_inflected]:
            yield f"a term is in the glossary's form, and may need another: {_listed(inflected)}"
        if output.missing:
            yield f"a number, symbol or name is changed or missing: {_listed(output.missing)}"
        if output.removed:
            yield f"what the model made up or repeated was removed: {_listed(output.removed)}"
        if output.lost:
            lost = [kept.source.spans[i] for i in kept.masked.stand_ins if i not in output.order]
            names = _listed([span.text for span in lost])
            yield f"what the model left out was put back at a guessed place: {names}"
        if output.text.casefold() == source.casefold() and is_prose(_WORD.findall(output.text)):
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


def _repairs(kept: _Attempt, output: _Output) -> Iterator[str]:
    if output.hypothesis.blocked:
        yield "the first translation looped, so repeats were blocked"
    if kept.repaired:
        yield f"what the model changed or left out was copied: {_listed(kept.repaired)}"


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(tidy(text)[:40] for text in texts[:_MOST_LISTED])
