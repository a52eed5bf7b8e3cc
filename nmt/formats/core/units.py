"""A unit is one message or paragraph of a file: its source, any target, and how to write one."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import NamedTuple

from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Languages
from nmt.formats.core.plurals import add_example, add_examples_to_branches
from nmt.formats.core.values import Value
from nmt.spans.marked import Marked

UnitId = tuple[Hashable, ...]


class State(Enum):
    UNTRANSLATED = "untranslated"
    FUZZY = "fuzzy"  # translated, but marked for review
    TRANSLATED = "translated"
    KEPT = "kept"  # locked, marked as not for translation, or left blank on purpose

    @classmethod
    def of_target(cls, is_fuzzy: bool) -> "State":
        return cls.FUZZY if is_fuzzy else cls.TRANSLATED


@dataclass(slots=True)
class Text:
    """A catalogue's message, or one of its plural forms or segments."""

    name: Hashable  # among the texts of its unit
    source: Value
    target: Value | None  # in a file of one language, the same as `source`
    state: State
    example: str = ""  # a number that takes this plural form
    usual_source: Value | None = None  # what a person translates here, if that is not `source`
    may_be_meant: bool = False  # it is untranslated only in that `target` repeats a name or a word


class Remark(NamedTuple):
    """What is to be said beside a translation, in place of whatever nmt has said there before."""

    warnings: Sequence[str] = ()
    is_confirmed: bool = False  # by a person, so its mark for review goes


@dataclass(slots=True)
class Unit:
    start: int
    source: str  # plain enough to tell whether it has changed
    target: str
    write: Callable[[Sequence[Text]], Iterable[Edit]]  # the edits that translate these of `texts`
    texts: Sequence[Text] = ()  # none for prose, whose edit has them
    # It stays the same when other units come and go: a message's keys, or a paragraph's own text.
    id: UnitId = ()
    access_keys: AccessKeys | None = None
    earlier_source: str | None = None  # what the file says that `target` was translated from
    original: str = ""  # the text to translate, if a template has that in the target's place
    languages: Languages | None = None  # if the file has several pairs of them
    other_targets: Sequence[str] = ()  # in a file that holds many languages
    is_obsolete: bool = False  # the program no longer has it, though it is still filled
    is_redrafted: bool = False  # it is filled again, though its source is the same
    remark: Callable[[Remark], Iterable[Edit]] = lambda _: ()  # writes what the format can of one

    def edits(self, again: bool = False, wording: "Unit | None" = None) -> list[Edit]:
        """Return the edits that fill what the unit lacks; or with `again`, that replace it all.

        With a `wording`, that unit's translation is used, and no text is left to translate.
        """
        wanted = [
            text
            for text in self.texts
            if text.state is State.UNTRANSLATED or (again and text.state is not State.KEPT)
        ]
        edits = list(self.write(wanted)) if wanted or not self.texts else []
        known = wording.plain_targets() if wording and edits else {}
        translations = [known[text.name] for text in wanted if text.name in known]
        if not known or len(translations) != sum(len(edit.texts) for edit in edits):
            return edits
        supply = iter(translations)
        return [Edit.fixed(e.start, e.end, e.write(*islice(supply, len(e.texts)))) for e in edits]

    def plain_sources(self, language: str | None) -> list[Marked]:
        """Return each text as it is given to be translated into `language`."""
        wanted = (text for text in self.texts if text.state is not State.KEPT)
        sources = (add_examples(text.source.marked, text.example, language) for text in wanted)
        return [self.access_keys.split(each)[0] if self.access_keys else each for each in sources]

    def plain_targets(self) -> dict[Hashable, Marked]:
        """Return each text's translation, without its access key."""
        keys = self.access_keys or AccessKeys()
        return {
            text.name: keys.pair_without_keys(text.source.marked, text.target.marked)[1]
            if text.target is not text.source
            else keys.split(text.target.marked)[0]
            for text in self.texts
            if text.target
        }


def add_examples(text: Marked, example: str, language: str | None) -> Marked:
    """Return a plural form, or an ICU plural, with a number to show for each count."""
    return add_example(add_examples_to_branches(text, language), example)


def filling_edit(
    start: int,
    end: int,
    texts: Sequence[Text],
    assemble: Callable[[dict[Hashable, str]], str],
    access_keys: AccessKeys | None,
    language: str | None = None,
) -> Edit:
    """Return the edit that translates a message's texts, without their access keys.

    `assemble` gets the translations by name, as the file writes them. With the target `language`,
    each branch of an ICU plural is shown with a number that takes it.
    """
    with_counts = (add_examples(text.source.marked, text.example, language) for text in texts)
    shown = [access_keys.split(each) if access_keys else (each, None) for each in with_counts]
    distinct = list(dict.fromkeys(plain for plain, _ in shown))

    def write(*translations: Marked) -> str:
        written = {}
        for text, (plain, key) in zip(texts, shown, strict=True):
            translation, source = translations[distinct.index(plain)], text.source
            if translation == plain:
                written[text.name] = source.encode(source.text)
            else:
                written[text.name] = source.written(
                    key.put_into(translation) if key else translation
                )
        return assemble(written)

    return Edit(start, end, distinct, write, adds=True)
