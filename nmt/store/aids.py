"""What a trained model draws on beside its weights: its corpus as a memory, and a word list.

Both hold the user's text, so they lie in run/, which is left out when a model is shared.
"""

import json
import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from nmt.errors import NmtError, explained
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import RUN, ModelConfig, numbered
from nmt.system.files import write_whole
from nmt.text.languages import closest_language

log = logging.getLogger(__name__)

MEMORY, WORDS = "memory.jsonl", "words.json"

MEND = "Copy the model's folder again, or delete this file to translate without it."


@dataclass(frozen=True)
class WordList:
    """How to treat the words that a model has seen too seldom to translate."""

    # The starts of the corpus's source words. Any other word is copied, unless this is empty.
    known_starts: list[str] = field(default_factory=list)
    entries: list[Pair] = field(default_factory=list)  # of the dictionary, to be pasted in

    def __bool__(self) -> bool:
        return bool(self.known_starts or self.entries)


@dataclass(frozen=True)
class Aids:
    memory: Path | None = None
    words: WordList = field(default_factory=WordList)
    files: tuple[Path, ...] = ()  # that they come from


def read_aids(folder: Path, config: ModelConfig) -> Aids:
    """Return those of the direction that `ModelConfig.for_languages` has chosen."""
    index = _direction_in_run(config)
    if index is None:
        return Aids()
    memory, words = (folder / RUN / numbered(name, index) for name in (MEMORY, WORDS))
    files = tuple(filter(Path.exists, (memory, words)))
    if config.training.scores[index].has_aids and not files:
        log.info(f"{folder} translates less well without its corpus and word list, from {RUN}/.")
    return Aids(
        memory if memory in files else None,
        _read_word_list(words) if words in files else WordList(),
        files,
    )


def _direction_in_run(config: ModelConfig) -> int | None:
    """A run's files are numbered as its scores are, even where it has kept a base model."""
    found = dict(enumerate(config.training.scores))
    for side, chosen in ("target", config.target_languages), ("source", config.source_languages):
        if len(found) > 1 and len(chosen) == 1:
            closest = closest_language(chosen[0], [getattr(each, side) for each in found.values()])
            found = {index: each for index, each in found.items() if getattr(each, side) == closest}
    return next(iter(found)) if len(found) == 1 else None


def _read_word_list(path: Path) -> WordList:
    try:
        with explained(f"read {path}", MEND):
            return msgspec.json.decode(path.read_bytes(), type=WordList)
    except msgspec.DecodeError as error:
        raise NmtError(f"{path} is damaged. {MEND}") from error


def write_word_list(path: Path, words: WordList) -> None:
    write_whole(path, json.dumps(asdict(words), ensure_ascii=False).encode())


def write_memory(path: Path, pairs: Iterable[Pair]) -> None:
    rows = ({"source": source, "target": target} for source, target in pairs)
    write_whole(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode())
