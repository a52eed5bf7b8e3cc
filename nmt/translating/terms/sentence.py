"""The ways to get one sentence's terms into its translation, from the gentlest to pasting them in.

1. The model translates the sentence as it is. If it has used the terms, that stands.
2. A word that has another sense than its term is left alone.
3. The search is steered towards the terms that are missing.
4. The model is also shown them in the source, so that it knows of them before it writes an
   article. Of this translation and the last, the likelier is kept.
5. A term that is still missing is hidden from the model, and pasted in.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from statistics import fmean
from typing import NamedTuple

from nmt.search.steering import Steering
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.text.faults import FaultKind
from nmt.text.inflection import capitalises_nouns
from nmt.text.neighbours import read_neighbours
from nmt.text.normalisation import to_capitals
from nmt.tokenization.places import Place
from nmt.translating.terms.drafts import Slot, choose_article, choose_forms, write_draft
from nmt.translating.terms.matching import Wanted, find_terms, words_of
from nmt.translating.terms.own_words import find_own_words, tokens_between
from nmt.translating.terms.senses import FirstTry, has_sense_of_term
from nmt.translating.terms.writer import TermWriter

_MARK = "\0"  # in no sentence
_NAME_OF_NOTHING = "XY"  # hides a term from a model that has no symbols for placeholders
# Under the source as it is, the model favours its own word's article. Under the one with the terms
# in it, it favours a mere copy.
_WEIGHT_OF_PLAIN = 0.6


class Way(NamedTuple):
    """What is done about the terms in one attempt. They are numbered in the source's order."""

    shown: Mapping[int, str] = {}  # what stands in the source in place of a term
    pasted: frozenset[int] = frozenset()


class Versions(NamedTuple):
    """A source in which only pasted terms are spans."""

    plain: Marked
    shown: Marked
    expected: Marked  # with the target terms


class SentenceTerms:
    def __init__(
        self,
        source: Marked,
        writer: TermWriter,
        language: str | None,
        encode: Callable[[Marked], list[int]],
        in_capitals: bool,
    ) -> None:
        """`language` is the source's, and `encode` gives a source as the model is to read it."""
        self._source, self._writer, self._encode = source, writer, encode
        self._in_capitals = in_capitals
        self._opens_with_capital = source.revert_terms().text.lstrip(HOLE)[:1].isupper()
        self._terms = [span for span in source.spans if span.role is Role.TERM]
        self._neighbours = [
            read_neighbours(*self._around(at), language) for at in range(len(self._terms))
        ]
        # The text before each term, back to the last.
        self._gaps = _rewrite(source, lambda *_: _MARK).visible()[0].split(_MARK)
        self._left_alone: set[int] = set()
        self._lacking: list[int] = []  # in the first translation that lacked any
        self._first: list[int] = []  # its tokens
        self._slots: list[Slot] = []  # where in it they belong
        self._ways_tried = 0
        self.way = Way()
        self.is_comparing = False  # until each way in which the model writes the terms is tried

    @property
    def need_the_model(self) -> bool:
        """Whether a text of nothing but these terms needs more than their translations."""
        changed = [term for term in self._terms if not _is_kept(term)]
        is_compound = bool(changed) and f"{HOLE} {HOLE}" in self._source.text
        return self._writer.engine.can_trace and (
            is_compound or any(t.is_inflected for t in changed)
        )

    def versions(self, source: Marked) -> Versions:
        """`source` is this sentence, which may have gained other spans."""

        def version(text: Callable[[int, Span], str]) -> Marked:
            pasted = self.way.pasted
            return _rewrite(source, lambda at, term: term if at in pasted else text(at, term))

        return Versions(
            version(lambda _, term: term.name),
            version(lambda at, term: self.way.shown.get(at, term.name)),
            version(lambda at, term: term.name if at in self._left_alone else term.text),
        )

    def missing(self, translation: str, way: Way) -> list[int]:
        return [at for at, place in self._find(translation, way).items() if place is None]

    def restore_letters(self, translation: str) -> str:
        """Put in what the model cannot write of a term, and the capital of one that comes first."""
        for at in self._wanted(self.way):
            term, first = self._target(at), translation.partition(" ")[0]
            translation = self._writer.restore_letters(translation, term)
            is_opening = first.islower() and first in term.split()[:1]
            if is_opening and self._opens_with_capital and not _is_kept(self._terms[at]):
                translation = to_capitals(first[0], self._writer.language) + translation[1:]
        return translation

    def examine(self, tokens: list[int], translation: str) -> bool:
        """Look into the first translation that lacks a term. Return whether any is left alone.

        `tokens` is empty for one that is not worth the model's reading.
        """
        if self._ways_tried or self.way.pasted:
            return False
        translation, left_alone = self.restore_letters(translation), len(self._left_alone)
        if self._in_capitals:
            translation = to_capitals(translation, self._writer.language)
        lacking = self._with_twins(self.missing(translation, self.way))
        if lacking and tokens and self._writer.engine.can_trace:
            self._find_slots(tokens, lacking)
            lacking = [at for slot in self._slots for at in slot.numbers]
        self._lacking, self.is_comparing = lacking, bool(lacking)
        return len(self._left_alone) > left_alone

    def _find_slots(self, tokens: list[int], lacking: Sequence[int]) -> None:
        """Find where each lacking term belongs, or that its source word has another sense."""
        writer, source = self._writer, self._encode(self._source.revert_terms())
        first = FirstTry(source, tokens, writer.scores(source, tokens))
        # A term that is there may yet make a compound with one that is not.
        involved = {*lacking, *(other for at in lacking for other in self._terms_beside(at))}
        found = {at: self._slot(at, first) for at in self._wanted(self.way) if at in involved}
        for at in lacking:
            beside = (found[other].own for other in self._terms_beside(at) if other in found)
            is_in_compound = any(tokens_between(found[at].own, own) < 0 for own in beside)
            if not (is_in_compound or self._has_sense_of_term(found[at], first)):
                self._left_alone.add(at)
        slots = [slot for at, slot in found.items() if at not in self._left_alone]
        self._first, joined = tokens, choose_forms(writer, source, tokens, slots)
        self._slots = [slot for slot in joined if any(at in lacking for at in slot.numbers)]
        if self._can_steer:
            slots, forms = self._slots, self._forms_to_show("", frozenset())
            shown = self._encode(_rewrite(self._source, lambda at, term: forms.get(at, term.name)))
            # A compound has the gender of its last part, which the model may have written itself.
            self._slots = [
                choose_article(
                    writer, (source, shown), tokens, slot, slots, slot.numbers[-1] not in lacking
                )
                for slot in slots
            ]

    def _slot(self, at: int, first: FirstTry) -> Slot:
        writer = self._writer
        stand_in = [_NAME_OF_NOTHING, *writer.tokenizer.placeholders][-1]
        hidden = _rewrite(
            self._source, lambda number, term: stand_in if number == at else term.name
        )
        without = writer.scores(self._encode(hidden), first.tokens)
        losses = [seen - unseen for seen, unseen in zip(first.scores, without, strict=True)]
        own = find_own_words(writer.tokenizer, first.tokens, losses, writer.language)
        return Slot((at,), own, self._as_wanted(at, self._target(at)), self._follows_a_term(at))

    def _has_sense_of_term(self, slot: Slot, first: FirstTry) -> bool:
        (at,) = slot.numbers
        term, neighbours = self._terms[at], self._neighbours[at]
        if _is_kept(term) or len(words_of(term.name)) > 1:  # seldom spelled so by chance
            return True
        if not self._writer.can_write(slot.term.text):  # its scores would mean nothing
            return True
        return has_sense_of_term(
            self._writer,
            first,
            slot,
            term.name,
            neighbours,
            lambda word: self._encode(Marked(word)),
        )

    def try_next_way(self, translation: str) -> bool:
        """Go on from the way that gave this translation. Return False if all have been tried."""
        if not self._ways_tried and not self.missing(translation, self.way):
            return False
        self._ways_tried += 1
        pasted = frozenset(
            at for at in self._lacking if not self._writer.can_write(self._target(at))
        )
        if pasted.issuperset(self._lacking):
            return False
        if self._ways_tried == 1 and self._can_steer:
            self.way = Way({}, pasted)
            return True
        if self.way.shown or not (shown := self._forms_to_show(translation, pasted)):
            return False
        self.way = Way(shown, pasted)
        return True

    def _forms_to_show(self, translation: str, pasted: frozenset[int]) -> dict[int, str]:
        """Return the lacking terms. An ending that is still open is taken from the translation."""
        found = self._find(translation, self.way)
        terms = {slot.numbers: slot.term for slot in self._slots} or {
            (at,): self._as_wanted(at, self._target(at)) for at in self._lacking
        }
        shown: dict[int, str] = {}
        for (*others, at), (form, is_inflected, *_) in terms.items():
            if is_inflected and not others and (place := found.get(at)):
                form = form[0] + translation[place[0] + 1 : place[1]]
            readable = self._writer.readable(form)
            if readable and pasted.isdisjoint([*others, at]) and not _is_kept(self._terms[at]):
                shown |= dict.fromkeys(others, "") | {at: readable}
        return shown

    def is_better(self, tokens: list[int], rival: list[int]) -> bool:
        """Return whether this way's translation beats another that has as few faults."""
        writer = self._writer
        if not writer.engine.can_trace:
            return False
        plain, shown, _ = map(self._encode, self.versions(self._source))

        def score(target: list[int]) -> float:
            own, told = fmean(writer.scores(plain, target)), fmean(writer.scores(shown, target))
            return _WEIGHT_OF_PLAIN * own + (1 - _WEIGHT_OF_PLAIN) * told

        return tokens != rival and score(tokens) > score(rival)

    def settle_on(self, way: Way | None) -> None:
        self.way, self.is_comparing = way or self.way, False

    def paste(self, missing: Sequence[int]) -> bool:
        """Hide these terms from now on, or all if none is named. Return False if all were."""
        wanted = self._wanted(self.way)
        more = self._with_twins(missing) or wanted
        compounds = (slot.numbers for slot in self._slots if {*slot.numbers} & {*more})
        more += [at for numbers in compounds for at in numbers]
        self.way = self.way._replace(pasted=self.way.pasted.union(more))
        return bool(more)

    def steering(self, source: list[int]) -> Steering | None:
        """Return the steering for this way, in which the model reads `source`."""
        slots = [slot for slot in self._slots if self.way.pasted.isdisjoint(slot.numbers)]
        if not (self._ways_tried and self._can_steer and slots):
            return None
        from nmt.translating.terms.steering import TermSteering  # it needs NumPy

        for index, slot in enumerate(slots):
            if slot.term.is_inflected and (form := self.way.shown.get(slot.numbers[-1])):
                slots[index] = slot._replace(term=slot.term._replace(text=form, is_inflected=False))
        in_slots = {at for slot in slots for at in slot.numbers}
        others = (at for at in self._wanted(self.way) if at not in in_slots)
        terms = [self._as_wanted(at, self._target(at)) for at in others]
        terms += (slot.term for slot in slots)
        draft = write_draft(self._writer, self._first, slots)
        unwanted = [self._first[slot.own.start] for slot in slots]
        return TermSteering(self._writer, source, draft, terms, unwanted)

    def doubts(self, way: Way) -> dict[FaultKind, list[str]]:
        """Return the words to warn of. A name that is kept has no gender or ending to get wrong."""
        doubts: dict[FaultKind, list[str]] = {}
        for at, term in enumerate(self._terms):
            is_copied = at in way.pasted or (at in way.shown and not self._can_steer)
            if at in self._left_alone:
                doubts.setdefault(FaultKind.TERM_OTHER_SENSE, []).append(term.name)
            elif is_copied and term.is_inflected:
                doubts.setdefault(FaultKind.TERM_UNINFLECTED, []).append(term.name)
            elif at in way.pasted and not _is_kept(term):
                doubts.setdefault(FaultKind.TERM_PASTED, []).append(term.text)
        return doubts

    @property
    def _can_steer(self) -> bool:
        return self._writer.engine.can_steer and bool(self._slots)

    def _wanted(self, way: Way) -> list[int]:
        """Return the terms that the model is to write."""
        return [at for at in range(len(self._terms)) if at not in self._left_alone | way.pasted]

    def _with_twins(self, missing: Sequence[int]) -> list[int]:
        """Of a term that the source has twice, it is not known which was missed."""
        texts = {self._terms[at].text for at in missing}
        return [at for at in self._wanted(self.way) if self._terms[at].text in texts]

    def _find(self, translation: str, way: Way) -> dict[int, Place | None]:
        wanted = self._wanted(way)
        terms = [self._as_wanted(at, self._terms[at].text) for at in wanted]
        places = find_terms(translation, terms, self._writer.language)
        return dict(zip(wanted, places, strict=True))

    def _as_wanted(self, at: int, text: str) -> Wanted:
        term, neighbours = self._terms[at], self._neighbours[at]
        if _is_kept(term):
            return Wanted(text)
        may_begin = neighbours.may_have_head and not term.is_inflected
        return Wanted(
            text, term.is_inflected, neighbours.may_have_modifier, may_begin, neighbours.is_noun
        )

    def _target(self, at: int) -> str:
        """Return a target term as the model is to write it, which is never all in capitals."""
        text = self._terms[at].text
        if not self._in_capitals:
            return text
        return text.title() if capitalises_nouns(self._writer.language) else text.lower()

    def _terms_beside(self, at: int) -> list[int]:
        before = [at - 1] if self._follows_a_term(at) else []
        is_last = at + 1 == len(self._terms)
        return [*before, at + 1] if not is_last and self._follows_a_term(at + 1) else before

    def _follows_a_term(self, at: int) -> bool:
        return at > 0 and self._gaps[at] == " "

    def _around(self, at: int) -> tuple[str, str]:
        """Return the source's text before a term, and after it."""
        marked = _rewrite(self._source, lambda number, term: _MARK if number == at else term.name)
        before, _, after = marked.visible()[0].partition(_MARK)
        return before.replace(f" {HOLE} ", " "), after  # "the {size} pump" has an article


def _is_kept(term: Span) -> bool:
    return term.text == term.name


def _rewrite(source: Marked, change: Callable[[int, Span], TextOrSpan]) -> Marked:
    """Return the source with each term changed. `change` is given the term's number too."""
    numbers = count()
    return source.replaced(
        lambda span: change(next(numbers), span) if span.role is Role.TERM else span
    )
