"""Read the word lists of `--dictionary`, and share their entries among a run's directions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.corpus.dictionary import read_dictionary
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import OtherLanguages, Pair
from nmt.store.config import Direction
from nmt.text.normalisation import normalise_target, tidy
from nmt.training.data.languages import is_reverse, is_same


@dataclass(frozen=True)
class Dictionary:
    """What one file has in one pair of languages."""

    direction: Direction
    entries: list[Pair]

    def entries_for(self, direction: Direction) -> list[Pair]:
        if is_same(direction, self.direction):
            return self.entries
        if is_reverse(direction, self.direction):
            return [(target, source) for source, target in self.entries]
        return []


def dictionaries_in(
    path: Path, corpora: Sequence[tuple[Direction, list[Pair]]], encoding: str
) -> list[Dictionary]:
    """Return the file's entries for each pair of languages that it has. It must have one.

    Some pairs of each direction show which way round a table with no header is.
    """
    found: list[Dictionary] = []
    lacking = OtherLanguages(f"--dictionary {path} has no entry in the corpus's languages.")
    for direction, sample in corpora:
        if any(each.entries_for(direction) for each in found):
            continue
        try:
            read = read_dictionary(path, direction.source, direction.target, encoding, sample)
        except OtherLanguages as error:
            lacking = error
            continue
        pairs = (
            (tidy(normalise_target(one)), tidy(normalise_target(other))) for one, other in read
        )
        entries = [pair for pair in pairs if all(pair)]
        if any(entries == each.entries for each in found):
            raise NmtError(
                f"--dictionary {path} does not say which of the corpus's languages it holds. Give "
                "it a header such as `en de`."
            )
        if entries:
            found.append(Dictionary(direction, entries))
    if not found:
        raise lacking
    return found
