"""What people have translated in a catalogue, as wording to reuse and as pairs to lead drafts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from nmt.files.drafter import Pair
from nmt.files.records import digest, words_of
from nmt.files.updating.agreement import disagreement
from nmt.files.updating.screening import is_fit_to_lead
from nmt.formats.core.format import Languages
from nmt.formats.core.source import Source
from nmt.formats.core.tree import PluralForm
from nmt.formats.core.units import State, Text, Unit, add_examples
from nmt.spans.marked import Marked, Role
from nmt.text.languages import same_language


class Message(NamedTuple):
    """A person's translation. In a file of both languages, the two are mostly one unit."""

    source: Unit
    target: Unit
    form: PluralForm | None = None
    is_in_source: bool = True  # and has not been dropped from the template


class Wordings:
    """Translations by their sources' words, whatever their case, spacing or access key."""

    def __init__(self) -> None:
        self._units: defaultdict[Hashable, dict[str, Unit]] = defaultdict(dict)

    def add(self, words: str, unit: Unit, form: PluralForm | None) -> None:
        """`words` is the digest of the source's, as in a record."""
        self._units[_key(words, unit, form)][words_of(unit.target)] = unit

    def find(self, unit: Unit, form: PluralForm | None) -> Unit | None:
        """Return the translation of the same words, if people have given only one."""
        if not self._units:
            return None
        known = self._units.get(_key(digest(words_of(unit.source)), unit, form), {})
        if len(known) != 1:
            return None
        (model,) = known.values()
        differ = (
            t.target and disagreement(s.source.marked, t.target.marked, _is_plural(unit, form))
            for s, t in zip(unit.texts, model.texts, strict=False)
        )
        return None if any(differ) else model


class OwnTranslations:
    """Nothing is worked out until it is asked for, and a finished catalogue never asks."""

    def __init__(
        self, messages: Sequence[Message], sources: Iterable[Unit], languages: Languages
    ) -> None:
        """`sources` has all the catalogue's units, translated or not."""
        self._messages, self._sources, self._languages = messages, sources, languages

    @cached_property
    def wordings(self) -> Wordings:
        wordings = Wordings()
        for message, _ in self._fit:
            if message.is_in_source:
                words = digest(words_of(message.source.source))
                wordings.add(words, message.target, message.form)
        return wordings

    @property
    def pairs(self) -> list[Pair]:
        return [pair for _, texts in self._fit for each in texts for pair in self._shown(*each)]

    @cached_property
    def _fit(self) -> list[tuple[Message, list[tuple[Message, Text, Pair]]]]:
        found = ((message, list(self._fit_texts(message))) for message in self._messages)
        return [(message, texts) for message, texts in found if texts]

    def _fit_texts(self, message: Message) -> Iterator[tuple[Message, Text, Pair]]:
        targets = {text.name: text for text in message.target.texts}
        keys, is_plural = message.source.access_keys, _is_plural(message.source, message.form)
        for text in message.source.texts:
            theirs = targets.get(text.name)
            if not (theirs and theirs.target and theirs.state is State.TRANSLATED):
                continue
            usual = None if message.source.original else text.usual_source  # that is only a key
            pair = (usual or text.source).marked, theirs.target.marked
            pair = keys.pair_without_keys(*pair) if keys else pair
            if is_fit_to_lead(pair, self._languages, is_plural):
                yield message, text, pair

    def _shown(self, message: Message, text: Text, pair: Pair) -> Iterator[Pair]:
        """Yield the pair as the model would see it: a plural form with a number that takes it.

        Where one source serves several forms, as "%d files" does in Russian, the pair would match
        them all. So the number is written into it, and "2 files" only leads "%d files".
        """
        source, target = (add_examples(side, text.example, self._languages[1]) for side in pair)
        if message.form and message.form.is_ordinal:  # the model is shown no number for these
            return
        if not (text.example or message.form) or text.source.text not in self._shared_sources:
            yield source, target
            return
        counts = {s.text: s.example for s in source.spans if s.example and s.role is Role.WORD}
        if counts:
            yield _write_counts(source, counts), _write_counts(target, counts)

    @cached_property
    def _shared_sources(self) -> set[str]:
        """The sources from which several plural forms are translated."""
        examples = defaultdict(set)
        for text in (text for unit in self._sources for text in unit.texts if text.example):
            examples[text.source.text].add(text.example)
        return {source for source, each in examples.items() if len(each) > 1}


def is_confirmed(unit: Unit, file: Source) -> bool:
    """Return whether a unit of both languages is in use, is whole, and awaits no review."""
    states = {text.state for text in unit.texts} - {State.KEPT}
    stated, wanted = unit.languages and unit.languages[1], file.target_language
    is_other_language = stated and wanted and not same_language(stated, wanted)
    return states == {State.TRANSLATED} and not (unit.is_obsolete or is_other_language)


def _is_plural(unit: Unit, form: PluralForm | None) -> bool:
    return bool(form) or any(text.example for text in unit.texts)


def _key(words: str, unit: Unit, form: PluralForm | None) -> Hashable:
    """One plural form's wording will not do for another."""
    return words, form and replace(form, group=None), *(text.example for text in unit.texts)


def _write_counts(text: Marked, counts: dict[str, str]) -> Marked:
    return text.replaced(lambda span: counts.get(span.text, span))
