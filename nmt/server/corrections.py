"""Keep users' corrections in their file, and keep each translator in step with that file.

The file is the only truth. A translator is compared with it before each request, so a correction
reaches one that is loaded later, and so does a change by another server or by hand.
"""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import TypeVar
from weakref import WeakKeyDictionary

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.server.corrections_file import CorrectionsFile, Row, tidy_lines
from nmt.server.limits import Limits, Refusal, too_large
from nmt.server.models import UNNAMED, Direction, Models
from nmt.text.languages import is_code
from nmt.text.normalisation import normalise_source, tidy
from nmt.text.sentences import sentence_starts
from nmt.translator import Translator

log = logging.getLogger(__name__)

_LINES, _CELLS = re.compile(r"\r\n|\n|\r"), re.compile("\t")

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Correction:
    direction: Direction | None  # None for a row that is incomplete, or in languages not served
    key: str
    source: str
    target: str

    @cached_property
    def sentences(self) -> set[str]:
        return _sentence_keys(self.key, self.direction[0] if self.direction else UNNAMED)


@dataclass(frozen=True)
class _Learned:
    """What a translator has been taught, and from which rows."""

    direction: Direction
    rows: list[Row]
    pairs: dict[str, Pair]  # by the source as a memory compares it, the latest last
    targets: dict[str, str]  # of the corrections with a line break, by their keys


class Corrections:
    """Its work is done in one thread, in order, and is finished even if the client goes."""

    def __init__(self, file: CorrectionsFile, models: Models, limits: Limits) -> None:
        self._file, self._models, self._limits = file, models, limits
        self._thread = ThreadPoolExecutor(1, "nmt-corrections")
        self._learned: WeakKeyDictionary[Translator, _Learned] = WeakKeyDictionary()
        self._known: dict[Row, _Correction] = {}
        self._direction_of = lru_cache(1024)(self._find_direction)
        for direction, translator in models.loaded:
            self._teach(direction, translator)

    async def teach(self, direction: Direction, translator: Translator) -> None:
        """Return when the translator has the corrections that are in the file, and no others."""
        is_changed, learned = self._file.has_changed(), self._learned.get(translator)
        if is_changed or not learned or learned.rows is not self._file.rows:
            await self._in_turn(lambda: self._teach(direction, translator))

    def of_whole_text(self, translator: Translator, text: str) -> str | None:
        """Return a correction whose lines do not pair up, which no translator could give."""
        targets = self._learned[translator].targets
        return targets.get(_key(text)) if targets else None

    async def save(self, direction: Direction, source: str, target: str) -> None:
        """Return when the correction is on disk, in the place of any earlier one."""
        await self._in_turn(lambda: self._save(direction, source, target))

    async def take_back(self, direction: Direction, sources: list[str]) -> None:
        """Remove the correction of each text; or if it has none as a whole, those of its lines."""
        await self._in_turn(lambda: self._take_back(direction, sources))

    async def find(self, direction: Direction, text: str) -> list[Pair]:
        """Return the corrections that share a sentence with the text, the latest last."""
        return await self._in_turn(lambda: self._find(direction, text))

    async def _in_turn(self, work: Callable[[], Outcome]) -> Outcome:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _teach(self, direction: Direction, translator: Translator) -> None:
        corrections = self._current(direction)
        learned = self._learned.get(translator)
        old, new = learned.pairs if learned else {}, dict[str, Pair]()
        for each in corrections:
            new.pop(line := each.key.replace("\n", " "), None)
            new[line] = tidy(each.source), tidy(each.target)
        # Order matters, since two corrections may share a sentence, and then the later wins.
        unchanged = (line for line in new if new[line] == old.get(line))
        old_order = iter(old)
        in_place = {*takewhile(lambda line: line in old_order, unchanged)}
        for line in old.keys() - in_place:
            translator.forget(old[line][0])
        for line, pair in new.items():
            if line not in in_place:
                try:
                    translator.learn(*pair)
                except NmtError as error:  # a row that someone typed
                    log.warning(f"{self._file.path}: a row is not used. {error}")
        targets = {c.key: c.target for c in corrections if "\n" in c.source or "\n" in c.target}
        self._learned[translator] = _Learned(direction, self._file.rows, new, targets)

    def _current(self, direction: Direction) -> list[_Correction]:
        """Return the latest correction of each source, in the order in which they were made."""
        if self._file.has_changed():
            try:
                self._file.read()
            except NmtError as error:
                log.error(f"{error} Until then, the corrections stay as they were.")
        latest: dict[str, _Correction] = {}
        for each in self._corrections_in(self._file.rows):
            if each.direction == direction:
                latest.pop(each.key, None)
                latest[each.key] = each
        return list(latest.values())

    def _corrections_in(self, rows: list[Row]) -> list[_Correction]:
        """Return one for each row. A row is worked out once, since every change goes over all."""
        corrections = [self._known.get(row) or self._correction_in(row) for row in rows]
        self._known = dict(zip(rows, corrections, strict=True))
        return corrections

    def _correction_in(self, row: Row) -> _Correction:
        direction = self._direction_of(row.languages) if row.source and row.target else None
        return _Correction(direction, _key(row.source), row.source, row.target)

    def _find_direction(self, languages: tuple[str, str]) -> Direction | None:
        if not any(languages):  # as with a memory that names none
            return self._models.directions[0]
        if not (direction := self._models.direction_named(*languages)):
            log.info(f"{self._file.path}: its rows from {' to '.join(languages)} are not served.")
        return direction

    def _languages_of(self, direction: Direction) -> tuple[str, str]:
        """Return the codes to write. The model's own are those that `--memory` will ask for."""
        source, target = (
            own if is_code(own := self._models.own_code(code)) else code for code in direction
        )
        is_named = UNNAMED not in direction and is_code(source) and is_code(target)
        return (source, target) if is_named or len(self._models.directions) > 1 else ("", "")

    def _save(self, direction: Direction, source: str, target: str) -> None:
        for name, text in ("q", source), ("s", target):
            if not _key(text):
                raise Refusal(400, f"Invalid request: missing {name} parameter")
        pairs = {_key(pair[0]): pair for pair in _paired_up(source, target)}
        if len(pairs) > self._limits.correction_lines:
            raise too_large("A correction", self._limits.correction_lines, "lines")
        if (
            max(len(text) for pair in pairs.values() for text in pair)
            > self._limits.line_characters
        ):
            raise too_large("A line", self._limits.line_characters, "characters")
        # An earlier correction of the text may have paired up in another way.
        replaced = {*pairs, _key(source)} if len(pairs) == 1 else {*pairs, *_keys_within(source)}

        def changed(rows: list[Row]) -> list[Row]:
            languages = self._languages_of(direction)
            rows = self._without(rows, direction, replaced)
            rows += (self._file.new_row(*pair, languages) for pair in pairs.values())
            if sum(len(row.written) for row in rows) > self._limits.corrections_characters:
                raise Refusal(507, "Nothing was saved: the server's file of corrections is full.")
            return rows

        self._change(direction, changed)

    def _take_back(self, direction: Direction, sources: list[str]) -> None:
        def changed(rows: list[Row]) -> list[Row]:
            saved = {c.key for c in self._corrections_in(rows) if c.direction == direction}
            keys = set[str]()
            for source in sources:
                keys.update([_key(source)] if _key(source) in saved else _keys_within(source))
            if len(rest := self._without(rows, direction, keys)) == len(rows):
                raise Refusal(404, "There is no correction of this text.")
            return rest

        self._change(direction, changed)

    def _without(self, rows: list[Row], direction: Direction, keys: set[str]) -> list[Row]:
        both = zip(rows, self._corrections_in(rows), strict=True)
        return [row for row, each in both if each.direction != direction or each.key not in keys]

    def _change(self, direction: Direction, changed: Callable[[list[Row]], list[Row]]) -> None:
        try:
            self._file.change(changed)
        except NmtError as error:  # which names the operator's file, and is not for a client
            log.error(error)
            if reason := getattr(error.__cause__, "strerror", None):
                problem = f"the server cannot write its file of corrections ({reason})"
                raise Refusal(507, f"Nothing was saved: {problem}. Tell its operator.") from error
            problem = "the server cannot use its file of corrections"
            raise Refusal(500, f"Nothing was saved: {problem}. Its log says why.") from error
        for translator, learned in list(self._learned.items()):  # for requests that are waiting
            if learned.direction == direction:
                self._teach(direction, translator)

    def _find(self, direction: Direction, text: str) -> list[Pair]:
        keys = {*_keys_within(text)}
        sentences = {each for key in keys for each in _sentence_keys(key, direction[0])}
        corrections = self._current(direction)
        found = [each for each in corrections if not each.sentences.isdisjoint(sentences)]
        return [(each.source, each.target) for each in found[-self._limits.correction_lines :]]


def _paired_up(source: str, target: str) -> Iterator[Pair]:
    """Yield a pair for each line, or each part between tabs, where the two sides have as many.

    Those are what a text is translated in.
    """

    def parts(pair: Pair, separator: re.Pattern[str]) -> Iterable[Pair]:
        sources, targets = (_split(side, separator) for side in pair)
        return zip(sources, targets, strict=True) if len(sources) == len(targets) else [pair]

    for lines in parts((source, target), _LINES):
        is_one_line = not any(map(_LINES.search, map(str.strip, lines)))
        for one, other in parts(lines, _CELLS) if is_one_line else [lines]:
            yield tidy_lines(one), tidy_lines(other)


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    return [part for part in separator.split(text) if _key(part)]


def _key(text: str) -> str:
    """Texts have one key if only their spacing, blank lines or invisible characters differ."""
    return "\n".join(filter(None, tidy_lines(normalise_source(text)).split("\n")))


def _keys_within(text: str) -> Iterator[str]:
    """Yield the key of each row that a correction of the text may have made."""
    yield _key(text)
    for line in _split(text, _LINES):
        yield _key(line)
        yield from map(_key, _split(line, _CELLS))


def _sentence_keys(key: str, language: str) -> set[str]:
    line = key.replace("\n", " ")
    starts = sentence_starts(line, None if language == UNNAMED else language)
    return {line[start:end].strip() for start, end in pairwise([0, *starts, len(line)])}
