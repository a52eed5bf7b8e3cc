"""Say whether the dev scores of several runs can be compared."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.errors import explained
from nmt.store.config import DEV, RESTORE, RUN, Direction, ModelConfig, numbered
from nmt.store.folder import ModelFolder
from nmt.text.languages import base_language


class _DevSet(NamedTuple):
    digest: bytes
    scored: int  # sentences; a large dev set is sampled


def reasons_not_to_compare(names: Sequence[str], folders: Sequence[ModelFolder]) -> list[str]:
    """Return a sentence for each thing that the runs did not share, or are not known to."""
    return [*_corpus_reasons(names, folders), *_dev_reasons(names, folders)]


def _corpus_reasons(names: Sequence[str], folders: Sequence[ModelFolder]) -> Iterator[str]:
    records = dict(zip(names, (each.config.training.record for each in folders), strict=True))
    if groups := _unlike((name, each.corpus_hash) for name, each in records.items() if each):
        yield (
            f"These did not share a corpus: {groups}. So they cannot be compared for their "
            "settings: a difference may come from the data."
        )
    if unknown := [name for name, record in records.items() if not record]:
        yield f"There is no record of the corpus of {', '.join(unknown)}, so it may differ."


def _dev_reasons(names: Sequence[str], folders: Sequence[ModelFolder]) -> Iterator[str]:

    dev_sets = {name: _dev_sets(folder) for name, folder in zip(names, folders, strict=True)}
    known = {name: own for name, own in dev_sets.items() if own}
    directions = dict.fromkeys(direction for own in known.values() for direction in own)
    for direction in directions:
        sets = {name: own[direction] for name, own in known.items() if direction in own}
        way = f" from {direction}" if len(directions) > 1 else ""
        outcome = "So their scores cannot be compared. Use `nmt evaluate`, on one test set."
        if groups := _unlike((name, each.digest) for name, each in sets.items()):
            yield f"These did not share a dev set{way}: {groups}. {outcome}"
        elif groups := _unlike((name, each.scored) for name, each in sets.items()):
            yield f"These were scored on other samples of their dev set{way}: {groups}. {outcome}"
    if groups := _unlike((name, frozenset(own)) for name, own in known.items()):
        yield (
            f"These did not share their directions: {groups}. So they have other dev sets, and "
            "their mean scores cannot be compared."
        )
    if unknown := [name for name in names if name not in known]:
        yield f"The dev set of {', '.join(unknown)} is not in its folder, and may differ."


def _dev_sets(folder: ModelFolder) -> dict[str, _DevSet]:
    """Return each direction's; or none, if the folder lacks them."""
    found = {}
    for index, direction in enumerate(_scored_directions(folder.config)):
        paths = [folder.path / RUN / numbered(name, index) for name in DEV]
        if not all(map(Path.is_file, paths)):
            return {}
        with explained(f"read the dev set in {folder.path / RUN}", RESTORE):
            texts = [path.read_bytes() for path in paths]
        scores = folder.config.training.scores  # none until it has been validated
        scored = scores[index].sentences if scores else texts[0].count(b"\n")
        found[direction] = _DevSet(hashlib.sha256(b"\0".join(texts)).digest(), scored)
    return found


def _scored_directions(config: ModelConfig) -> list[str]:
    directions = config.training.scores or config.each_direction
    return [direction_name(each.source, each.target) for each in directions]


def direction_name(source: str | None, target: str | None) -> str:
    """Return the same name however a run spelled the codes: `en to de` for `eng` and `DE`."""
    start, end = (base_language(c) if c and c.isalpha() else c for c in (source, target))
    return str(Direction(start, end))


def _unlike(values: Iterable[tuple[str, Hashable]]) -> str:
    """Return the names, grouped by their values, as `a, b | c`; or "" if all values are equal."""
    groups = defaultdict(list)
    for name, value in values:
        groups[value].append(name)
    return " | ".join(map(", ".join, groups.values())) if len(groups) > 1 else ""
