"""What a part's language marks and hidden styles say about which of its text to translate.

A mark is often wrong: it comes from the writer's keyboard or template, and many languages have
none. So marks are believed only where a fair share of the text is marked as it should be.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from nmt.formats.core.source import Source
from nmt.formats.office.paragraphs import Enclosed, Item, Run
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import base_language, is_right_to_left, same_language
from nmt.text.scripts import has_letters, is_spaced_letter

_BELIEVABLE_SHARE = 0.2
_QUOTED_CHARACTERS = 40
_NO_LANGUAGE = "zxx", "und", "mul", "mis"
# The endings of ordinal numbers, which editors raise.
_ENDINGS = {
    "en": "st nd rd th",
    "fr": "e er re ère ème es",
    "nl": "e ste de",
    **dict.fromkeys(("es", "pt", "it"), "o a er os as"),
}


def warn(source: Source, text: str, kind: FaultKind, reason: str) -> None:
    """Nobody sees the lines of these files, so a text is named by its first words."""
    words = " ".join(text.split())[:_QUOTED_CHARACTERS]
    source.faults.append(Fault(kind, reason, f'{source.name.rpartition(", ")[0]}, at "{words}"'))


def directions(source: Source) -> tuple[bool, bool]:
    """Return whether the source and the target run from right to left."""
    before = is_right_to_left(source.language or "")
    return before, is_right_to_left(source.target_tag) if source.target_tag else before


def changes_direction(source: Source) -> bool:
    before, after = directions(source)
    return before != after


class LanguageMarks:
    def __init__(self, source: Source, texts: Iterable[tuple[str, str]], default: str) -> None:
        """`texts` has all the text, each piece with its mark. Without one, it has `default`."""
        self._source, self._default = source, default
        self._is_foreign = cache(lambda m: m not in _NO_LANGUAGE and source.is_foreign(m))
        self._doubted: set[str] = set()
        self._endings = _ENDINGS.get(base_language(source.language or ""), "").split()
        sizes = Counter[str]()
        for text, mark in texts:
            sizes[mark or default] += len(text)
        expected = sum(size for mark, size in sizes.items() if not self._is_third_language(mark))
        self._are_believed = expected >= _BELIEVABLE_SHARE * sizes.total()

    def set_foreign_apart(self, items: list[Item]) -> list[Item]:
        """Return the items, with what is hidden or in another language set apart."""
        result: list[Item] = []
        for _, group in groupby(self._with_plain_endings(items), self._kind):
            alike = list(group)
            end = len(result) + len(alike)
            result += self._set_apart(alike, result[-1:], items[end : end + 1])
        return result

    def _kind(self, item: Item) -> tuple[bool, str] | None:
        if not isinstance(item, Run):
            return None
        return item.style.is_hidden, item.language if self._is_foreign(item.language) else ""

    def _set_apart(self, items: list[Item], before: list[Item], after: list[Item]) -> list[Item]:
        runs = [item for item in items if isinstance(item, Run)]
        if not runs:
            return [
                replace(item, items=self.set_foreign_apart(item.items))
                if isinstance(item, Enclosed)
                else item
                for item in items
            ]
        text, mark = "".join(run.text for run in runs), runs[0].language
        if not has_letters(text) or all(run.style.is_code for run in runs):
            return items
        if runs[0].style.is_hidden:
            warn(self._source, text, FaultKind.LEFT_AS_IT_IS, "it is hidden text")
            return [*map(_as_written, runs)]
        if _is_one_word([*before, runs[0]]) or _is_one_word([runs[-1], *after]):
            return items
        if self._are_believed and self._is_third_language(mark):
            warn(self._source, text, FaultKind.LEFT_AS_IT_IS, f"it is marked as {mark}")
            return [*map(_as_written, runs)]
        mark = mark or self._default
        if self._is_foreign(mark) and mark not in self._doubted and not self._source.is_output:
            self._doubted.add(mark)
            reason = f"text that is marked as {mark} was translated as {self._source.language}"
            warn(self._source, text, FaultKind.CHECK_BY_HAND, reason)
        return items

    def _is_third_language(self, mark: str) -> bool:
        """The target's is the commonest wrong mark, since it is that of the translator's editor."""
        return self._is_foreign(mark) and not same_language(mark, self._source.target_tag)

    def _with_plain_endings(self, items: list[Item]) -> Iterator[Item]:
        """The raised ending of 1st is a part of its word, which the translation may not have."""
        for before, item in zip([None, *items], items, strict=False):
            if (
                isinstance(before, Run)
                and isinstance(item, Run)
                and item.style.is_raised
                and item.text.rstrip() in self._endings
                and before.text[-1:].isdigit()
            ):
                yield replace(before, text=item.text)
            else:
                yield item


def _as_written(run: Run) -> Run:
    return replace(run, style=replace(run.written or run.style, is_code=True))


def _is_one_word(neighbours: list[Item]) -> bool:
    """A change of keyboard can mark a single letter."""
    texts = [each.text for each in neighbours if isinstance(each, Run) and not each.style.is_hidden]
    return len(texts) == 2 and is_spaced_letter(texts[0][-1:]) and is_spaced_letter(texts[1][:1])
