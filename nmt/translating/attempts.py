"""One sentence's translation: what to show the model, what it got wrong, and what to try next."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from nmt.search.hypotheses import Hypothesis
from nmt.search.loops import is_loop
from nmt.search.steering import Steering
from nmt.spans.comparison import Comparison, protect_words
from nmt.spans.inventions import remove_invented_spans
from nmt.spans.marked import HOLE, RARE_WORD, Marked, Role
from nmt.spans.masking import Masked, mask
from nmt.spans.names import lost_names
from nmt.spans.respelling import Spellings
from nmt.store.config import Decoding
from nmt.text.common_words import is_written_in_other
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import is_in_capitals, tidy, to_capitals, to_sentence_case
from nmt.text.scripts import has_letters
from nmt.tokenization.tokenizer import UNWRITTEN, Tokenizer, encode_for_search, output_text
from nmt.translating.as_written import read_copies_alike
from nmt.translating.capitals import CapitalRestorer
from nmt.translating.confidence import confidence
from nmt.translating.links import Linker
from nmt.translating.results import SentencePair
from nmt.translating.tags import SpanPlacer
from nmt.translating.terms.sentence import SentenceTerms, Way
from nmt.translating.terms.writer import TermWriter
from nmt.translating.untranslated import FINAL_MARKS, is_copy, is_half_copied, is_name, reworded

_MOST_LISTED = 3
_UNUSABLE = {FaultKind.EMPTY, FaultKind.TERM_MISSING}
# The faults that are worth another attempt, by what that attempt changes.
_DROP_EXAMPLES_FOR = {
    *_UNUSABLE,
    FaultKind.SPAN_LOST,
    FaultKind.SPAN_INVENTED,
    FaultKind.NUMBER_ADDED,
}
_CHANGE_STAND_INS_FOR = {*_UNUSABLE, FaultKind.SPAN_LOST, FaultKind.CHANGED}
_REWORD_FOR = {FaultKind.COPY, FaultKind.SOURCE_LANGUAGE}
_WRONG_FACTS = FaultKind.CHANGED, FaultKind.UNIT_CHANGED, FaultKind.NUMBER_ADDED
_WITH_DETAILS = (
    *_WRONG_FACTS,
    FaultKind.SPAN_INVENTED,
    FaultKind.SPAN_LOST,
    FaultKind.LETTER_GUESSED,
)
_COPYING_ROUNDS = 2  # with one thing hidden, a model may lose another


@dataclass(frozen=True)
class Context:
    """The tokenizer, languages and rules that all sentences share."""

    tokenizer: Tokenizer
    source_language: str | None  # without a region
    target_language: str | None
    comparison: Comparison
    stand_in_styles: Sequence[Sequence[str] | str]
    decoding: Decoding
    spellings: Spellings
    capitals: CapitalRestorer
    linker: Linker
    placer: SpanPlacer
    is_common: Callable[[str], bool]  # whether a word is an everyday one
    reports: bool = True  # whether anyone will read the warnings, the repairs and the confidence

    @cached_property
    def writer(self) -> TermWriter:
        return TermWriter(self.linker.engine, self.target_language)


class _Output(NamedTuple):
    """A hypothesis, read and checked."""

    hypothesis: Hypothesis
    text: str  # with a hole for each span of `order`
    order: list[int]
    faults: list[Fault]  # one for each span, number or name that is wrong
    badness: float  # infinite if it cannot be used
    has_new_capital: bool
    missing_terms: Sequence[int] = ()  # as `SentenceTerms` numbers them

    def details(self, kind: FaultKind) -> list[str]:
        return [fault.detail for fault in self.faults if fault.kind is kind]


class _Attempt(NamedTuple):
    """One way in which the sentence was shown to the model."""

    source: Marked
    masked: Masked
    tokens: list[int]
    copied: list[str]  # what was hidden from the model and copied into the translation
    is_reworded: bool
    way: Way | None  # what was done about the glossary's terms, if there are any
    expected: Marked  # the source with each target term in it, whose numbers and names must be kept
    is_steered: bool


class SentenceAttempts:
    """The attempts to translate one sentence, until one has no fault or nothing is left to try.

    The caller translates `shown` and passes the result to `answer`, until `shown` is None.

    Numbers and symbols are first shown to the model as they are, since it then translates the words
    around them best. They are hidden as spans only once it has got them wrong. `SentenceTerms` has
    the ways to try for a glossary's terms.
    """

    def __init__(self, source: Marked, context: Context) -> None:
        self._context, self._original = context, source
        self._plain = source.revert_terms()
        self._capitals = self._is_in_capitals(self._plain)
        self._styles = context.stand_in_styles
        self._terms: SentenceTerms | None = None
        if self._plain is not source and any(span.role is Role.TERM for span in source.spans):
            self._terms = SentenceTerms(
                source, context.writer, context.source_language, self._encode, self._capitals
            )
        self._show_examples = bool(source.spans) and any(span.example for span in source.spans)
        self._copied: list[str] = []
        self._copying_rounds = 0
        self._is_reworded = False
        self._kept: tuple[_Attempt, _Output] | None = None
        self.alternatives: Sequence[Hypothesis] = ()  # for `best_shown`; the caller may set them
        self.shown: str | None = None
        self.steering: Steering | None = None  # for the search of `shown`
        self.best_steering: Steering | None = None  # the same for `best_shown`
        self.mend: Callable[[str], str] = str  # mends what the model wrote; likewise
        languages = context.source_language, context.target_language
        self._is_translated = is_written_in_other(self._plain.text, *languages)
        self._is_all_terms = bool(self._terms) and not has_letters(source.text)
        has_words = has_letters(source.text) or (self._terms and self._terms.need_the_model)
        if has_words and not self._is_translated:
            self._prepare_attempt()

    @property
    def source(self) -> Marked:
        """The source, with the spans that it had in the best attempt so far."""
        return self._kept[0].source if self._kept else self._original

    @property
    def best_shown(self) -> str:
        """What the model was shown in the best attempt so far."""
        return self._kept[0].masked.text if self._kept else ""

    def answer(self, tokens: list[int], found: list[Hypothesis], written: str) -> None:
        """Record the hypotheses for `shown`, encoded as `tokens`, and prepare any next attempt.

        `written` is the text of the first, since it is quicker to decode a batch at once.
        """
        terms = self._terms
        if terms and terms.examine([] if found[0].cut_off else found[0].tokens, written):
            self._prepare_attempt()  # shown as before, but with fewer terms to expect
        attempt = self._attempt._replace(tokens=tokens)
        best = self._check_text(attempt, found[0], written)
        # A copy's runners-up are copies with a slip in them, which would pass for translations.
        if best.badness and not (best.badness < math.inf and best.details(FaultKind.COPY)):
            others = (self._check_hypothesis(attempt, each) for each in found[1:])
            usable = (output for output in others if not output.details(FaultKind.COPY))
            best = min([best, *usable], key=lambda output: output.badness)
        if self._kept is None or self._beats(best, self._kept[1]):
            self._kept, self.best_steering = (attempt, best), self.steering
        self.shown = None
        if terms and terms.is_comparing:
            if terms.try_next_way(best.text):
                self._prepare_attempt()
                return
            kept, best = self._kept
            terms.settle_on(kept.way)
        if best.faults and self._change_approach(best):
            self._prepare_attempt()

    def _beats(self, new: _Output, old: _Output) -> bool:
        if new.badness != old.badness:
            return new.badness < old.badness
        if new.badness == math.inf:
            return len(new.missing_terms) <= len(old.missing_terms)
        if self._terms and self._terms.is_comparing:
            return self._terms.is_better(new.hypothesis.tokens, old.hypothesis.tokens)
        return False

    def ranked(self, count: int) -> list[SentencePair]:
        """Return up to `count` translations, best first."""
        if self._is_translated:
            fault = Fault(FaultKind.IN_TARGET_LANGUAGE)
            return [SentencePair(self._plain, self._plain, faults=(fault,))]
        if self._kept is None:
            return [SentencePair(self._plain, self._capitalise_opening_term(self._original))]
        kept, best = self._kept
        if best.badness == math.inf:
            faults = (Fault(FaultKind.EMPTY),)
            sure = 0.0 if self._context.decoding.confidence else None
            return [SentencePair(self._plain, self._original, faults=faults, confidence=sure)]
        if count == 1:
            return [self._finish(kept, best)]
        outputs = islice(self._usable_outputs(kept, best), count)
        return [self._finish(kept, output) for output in outputs]

    def _usable_outputs(self, kept: _Attempt, best: _Output) -> Iterator[_Output]:
        """Yield the best, and then each alternative that gets no more of the facts wrong."""
        yield best
        for hypothesis in self.alternatives:
            output = self._check_hypothesis(kept, hypothesis)
            is_new = (output.text, output.order) != (best.text, best.order)
            is_wrong = any(f.kind in _WRONG_FACTS and f not in best.faults for f in output.faults)
            if is_new and not is_wrong and output.badness < math.inf:
                yield output

    def _change_approach(self, output: _Output) -> bool:
        """Change one thing that may mend the output's faults. Return False if nothing is left."""
        kinds = {fault.kind for fault in output.faults}
        spans, shown = self._attempt.expected.spans, self._attempt.masked.stand_ins
        if all(spans[index].name == RARE_WORD for index in shown if index not in output.order):
            kinds.discard(FaultKind.SPAN_LOST)  # so weak a model would drop other stand-ins too
        lost = [each for each in output.details(FaultKind.CHANGED) if each not in self._copied]
        if kinds & _UNUSABLE and self._terms and self._terms.paste(output.missing_terms):
            return True
        if lost and self._copying_rounds < _COPYING_ROUNDS:
            self._copied = [*self._copied, *lost]
            self._copying_rounds += 1
        elif kinds & _DROP_EXAMPLES_FOR and self._show_examples:
            self._show_examples = False
        elif kinds & _CHANGE_STAND_INS_FOR and self._attempt.masked.stand_ins and self._styles[1:]:
            self._styles = self._styles[1:]
        elif kinds & _REWORD_FOR and not self._is_reworded:
            self._is_reworded = True
            text = self._attempt.source.text
            return self._reworded(text) != text
        else:
            return False
        return True

    def _prepare_attempt(self) -> None:
        source = protect_words(self._original, self._copied) if self._copied else self._original
        shown, expected, way = source, source, None
        if terms := self._terms:
            way = terms.way
            source, shown, expected = terms.versions(source)
        masked = self._mask(shown)
        self.shown = masked.text
        if terms:
            self.steering = terms.steering(self._encode(shown))
        self._attempt = _Attempt(
            source, masked, [], self._copied, self._is_reworded, way, expected, bool(self.steering)
        )

    def _encode(self, source: Marked) -> list[int]:
        return encode_for_search(self._context.tokenizer, [self._mask(source).text])[0]

    def _mask(self, source: Marked) -> Masked:
        language = self._context.source_language
        if self._capitals:
            source = replace(source, text=to_sentence_case(source.text, language))
        if self._is_reworded:
            source = replace(source, text=self._reworded(source.text))
        elif source.text.endswith(":"):
            source = replace(source, text=self._context.comparison.remove_final_colon(source.text))
        return mask(source, self._styles[0], self._show_examples)

    def _reworded(self, text: str) -> str:
        return reworded(text, self._context.tokenizer, self._context.source_language)

    def _is_in_capitals(self, source: Marked) -> bool:
        """Return whether the source is all in capitals, and is better shown in sentence case.

        A model that was trained on capitals knows them better than sentence case. Its tokenizer
        then needs fewer tokens for the capitals.
        """
        if not is_in_capitals(source.text):
            return False
        text = source.text.replace(HOLE, "")
        ordinary = to_sentence_case(text, self._context.source_language)
        written, recased = self._context.tokenizer.encode_sources([text, ordinary])
        return len(recased) <= len(written)

    def _check_hypothesis(self, attempt: _Attempt, hypothesis: Hypothesis) -> _Output:
        written = output_text(self._context.tokenizer, hypothesis.tokens)
        return self._check_text(attempt, hypothesis, written)

    def _check_text(self, attempt: _Attempt, hypothesis: Hypothesis, written: str) -> _Output:
        context, source, masked = self._context, attempt.expected, attempt.masked
        if self._terms:
            written = self._terms.restore_letters(written)
        written = self.mend(written)
        if any(context.spellings):
            written = read_copies_alike(written, source.text)
        restored, guesses = context.capitals.restore(written, masked.text, attempt.tokens)
        text, order, repeated = masked.find(restored)
        text, removed = remove_invented_spans(text, source)
        if removed or repeated:
            removed += (source.spans[index].text for index in repeated)
            text = tidy(text)
        if self._capitals:
            text = to_capitals(text, context.target_language)
        visible = tidy(source.visible()[0]) if source.spans else source.text
        if attempt.is_reworded and not visible.endswith((".", "!", "?")):
            text = text.rstrip(FINAL_MARKS)
        text = context.comparison.restore_edges(visible, text)
        faults = context.comparison.faults(visible, text)
        if names := lost_names(visible, text, context.source_language, context.is_common):
            faults += [Fault(FaultKind.CHANGED, name) for name in names]
        if self._is_untranslated(attempt, visible, text):
            faults = [fault for fault in faults if fault.kind is not FaultKind.SOURCE_LANGUAGE]
            faults.append(Fault(FaultKind.COPY))
        if guesses or removed:
            faults += [Fault(FaultKind.LETTER_GUESSED, word) for word in guesses]
            faults += [Fault(FaultKind.SPAN_INVENTED, each) for each in removed]
        if len(order) < len(masked.stand_ins):
            lost = (source.spans[index] for index in masked.stand_ins if index not in order)
            faults += [Fault(FaultKind.SPAN_LOST, span.text) for span in lost]
        badness: float = len(faults) + text.count(UNWRITTEN)
        missing = self._terms.missing(text, attempt.way) if self._terms and attempt.way else ()
        has_word = any(self._is_all_terms or source.spans[i].name == RARE_WORD for i in order)
        if not (has_word or any(map(str.isalnum, text))):
            faults, badness = [*faults, Fault(FaultKind.EMPTY)], math.inf
        elif missing:
            faults, badness = [*faults, Fault(FaultKind.TERM_MISSING)], math.inf
        return _Output(hypothesis, text, order, faults, badness, restored != written, missing)

    def _is_untranslated(self, attempt: _Attempt, source: str, translation: str) -> bool:
        if self._is_all_terms:
            return False
        if attempt.is_reworded:
            return is_half_copied(source, translation)
        if not is_copy(source, translation):
            return False
        if self._capitals:
            translation = to_sentence_case(translation, self._context.source_language)
        return not is_name(translation if " " in source else source, self._context.tokenizer)

    def _finish(self, kept: _Attempt, output: _Output) -> SentencePair:
        """Put the spans into an output, and say what is wrong with it and what was repaired."""
        found, source = output.hypothesis, kept.source
        is_plain = not (source.spans or self._capitals or self._terms)
        visible = kept.masked.text if is_plain else tidy(source.visible()[0])
        if kept.is_steered:  # a bonus is no probability
            score = sum(self._context.writer.scores(kept.tokens, found.tokens))
            found = replace(found, log_probability=score)
        moved = False
        if output.text == visible and output.order == sorted(output.order):
            text = source  # with its own spacing, and its tags exactly where they were
        elif source.spans:
            text, moved = self._context.placer.place(source, output.text, output.order)
        else:
            text = Marked(output.text)
        text, scores = self._capitalise_opening_term(text), (found.log_probability, found.length)
        if not (self._context.reports or output.faults):  # a fault may call for a try in pieces
            return SentencePair(self._plain, text, "model", *scores)
        faults = tuple(self._faults_to_report(kept, output))
        if moved:
            faults += (Fault(FaultKind.SPANS_REORDERED),)
        repaired: tuple[Fault, ...] = ()
        if kept.copied:
            repaired += (Fault(FaultKind.CHANGED, _listed(kept.copied)),)
        if output.has_new_capital:
            repaired += (Fault(FaultKind.UNWRITABLE),)
        sure = confidence(kept.masked.text, kept.tokens, found, output.text, self._context.decoding)
        return SentencePair(self._plain, text, "model", *scores, faults, repaired, sure)

    def _faults_to_report(self, kept: _Attempt, output: _Output) -> Iterator[Fault]:
        """Yield one fault of each kind, including those that no other attempt could mend."""
        found, unknown = output.hypothesis, self._context.tokenizer.unknown
        if found.cut_off:
            yield Fault(FaultKind.CUT_OFF)
        elif not found.blocked and is_loop(found.tokens, kept.tokens):
            yield Fault(FaultKind.LOOP)
        elif output.faults and output.details(FaultKind.TOO_SHORT):
            yield Fault(FaultKind.TOO_SHORT)
        if found.blocked:
            yield Fault(FaultKind.LOOP_BLOCKED)
        if kept.is_reworded and not any(fault.kind in _REWORD_FOR for fault in output.faults):
            yield Fault(FaultKind.REWORDED)
        if unknown in kept.tokens:
            yield Fault(FaultKind.UNREADABLE)
        if UNWRITTEN in output.text and unknown in found.tokens:
            yield Fault(FaultKind.UNWRITABLE)
        if self._terms and kept.way:
            for kind, words in self._terms.doubts(kept.way).items():
                yield Fault(kind, _listed(words))
        if output.faults:
            for kind in _WITH_DETAILS:
                if details := output.details(kind):
                    yield Fault(kind, _listed(details))
            yield from (fault for fault in output.faults if fault.kind in _REWORD_FOR)

    def _capitalise_opening_term(self, text: Marked) -> Marked:
        """Return `text`, with a capital on a lower-case glossary term that opens the sentence."""
        if not (self._terms and text.text.startswith(HOLE) and text.spans[0].role is Role.TERM):
            return text
        first, *rest = text.spans
        opening = self._plain.text.lstrip(HOLE)[:1]
        if opening.isupper() and first.text.split()[0].islower():
            capital = to_capitals(first.text[0], self._context.target_language)
            first = replace(first, text=capital + first.text[1:])
        return Marked(text.text, (first, *rest))


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(tidy(text)[:40] for text in texts[:_MOST_LISTED])
