"""The output folder of a run: who may write to it, and the files under run/."""

import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from nmt.errors import WRITABLE, NmtError, explained
from nmt.formats.corpora.pairs import Pair
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, DEV, LOG, RUN, WEIGHTS, Direction, ModelConfig, numbered
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.tokenizer_files import TOKENIZER_NAMES, read_tokenizer
from nmt.system.files import PARTIAL, write_whole
from nmt.system.lines import read_lines
from nmt.tokenization.pretrained import PretrainedTokenizer
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.dataset import TOKENS, Dataset
from nmt.training.data.languages import has_reverse, reverse_of
from nmt.training.data.mixture import Mixture, Part
from nmt.training.data.rehearsal import RehearsingMixture
from nmt.training.run.state import FROZEN, BackTranslation, Inheritance, Spent, damaged_run

STATE, BASE, LOCK = "state.safetensors", "base.safetensors", "lock"
GENERAL, DICTIONARY = "general.json", "dictionary.json"
_MODEL_FILES = CONFIG, WEIGHTS, *TOKENIZER_NAMES, *PretrainedFolder.OTHER_FILES
_BEFORE_THE_FIRST_SAVE = {LOCK, LOG, BASE, FROZEN, *TOKENIZER_NAMES}
# The kinds of text that a direction may have. The first direction's files have no number.
CORPUS, REVERSE, SYNTHETIC, MONO = "corpus", "reverse", "synthetic", "mono"
REHEARSED = "rehearsed"
_BASE_DEV = tuple(f"base-{name}" for name in DEV)
_TEXT_FILE = re.compile(
    rf"({CORPUS}|{REVERSE}|{SYNTHETIC}|{REHEARSED})(-\d+)?\.(tokens|offsets)"
    rf"|{MONO}(-\d+)?\.txt|(base-)?dev(-\d+)?\.(source|target)\.txt"
    r"|(general|dictionary|words|memory)(-\d+)?\.jsonl?"
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.run = path, path / RUN
        self.state, self.base = self.run / STATE, self.run / BASE
        self.frozen = self.run / FROZEN  # a pretrained base, as a whole model folder

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder. If the run fails before its first save, leave nothing behind."""
        with explained(f"write to {self.path}", WRITABLE):
            self._require_ours()
            made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
            self.run.mkdir(parents=True, exist_ok=True)
            # The system's lock dies with its process, so a killed run leaves none.
            lock = FileLock(self.run / LOCK, timeout=0)
            try:
                lock.acquire()
            except Timeout:
                raise NmtError(
                    f"Another run is training into {self.path}. Wait for it, or choose another -o."
                ) from None
        try:
            ours = [f".{name}.*{PARTIAL}" for name in _MODEL_FILES]
            for pattern in *ours, f"{RUN}/.*{PARTIAL}":
                for leftover in self.path.glob(pattern):  # of a save that was killed
                    leftover.unlink()
            yield
        finally:
            if self.state.exists():
                lock.release()
            else:
                self._remove_unsaved(lock, made)

    def _remove_unsaved(self, lock: BaseFileLock, made: list[Path]) -> None:
        """Empty run/ while no other run can begin. Then remove it, and the folders in `made`."""
        shutil.rmtree(self.frozen, ignore_errors=True)
        with suppress(OSError):
            for path in {*self.run.iterdir()} - {self.run / LOCK}:
                path.unlink()
        # Windows refuses to delete an open file. Elsewhere it must go first, or the next run might
        # lock it just before it does.
        is_refused = True
        with suppress(OSError):
            (self.run / LOCK).unlink()
            is_refused = False
        lock.release()
        with suppress(OSError):  # another run has begun there
            if is_refused:
                (self.run / LOCK).unlink(missing_ok=True)
            for folder in self.run, *made:
                folder.rmdir()

    def _require_ours(self) -> None:
        if self.state.exists() or not self.path.exists():
            return
        if not self.path.is_dir():
            raise NmtError(f"{self.path} is a file. Give -o a new or empty folder.")
        if (self.path / CONFIG).exists():
            raise NmtError(
                f"{self.path} already holds a model, with no run to resume. Choose another -o; "
                f"to train on from this model, add -m {self.path}."
            )
        others = [entry for entry in self.path.iterdir() if entry.name not in (RUN, ".DS_Store")]
        others += [
            entry
            for entry in self.run.glob("*")
            if entry.name not in _BEFORE_THE_FIRST_SAVE
            and not (entry.suffix == PARTIAL or _TEXT_FILE.fullmatch(entry.name))
        ]
        if others:
            raise NmtError(
                f"{self.path} holds other files, such as {others[0].name}. Give -o a new or "
                "empty folder."
            )

    def forget(self) -> None:
        """Remove a saved run, in the reverse of the order in which it was written."""
        for path in (*(self.path / name for name in _MODEL_FILES), self.state):
            path.unlink(missing_ok=True)
        self.base.unlink(missing_ok=True)
        shutil.rmtree(self.frozen, ignore_errors=True)
        for path in self.run.iterdir():
            if _TEXT_FILE.fullmatch(path.name):
                path.unlink()

    def path_of(self, name: str, direction: int) -> Path:
        return self.run / numbered(name, direction)

    def write_dev(self, pairs: Sequence[Pair], direction: int, names: Sequence[str] = DEV) -> None:
        for name, lines in zip(names, zip(*pairs, strict=True), strict=True):
            _write_lines(self.path_of(name, direction), lines)

    def read_dev(self, direction: int, names: Sequence[str] = DEV) -> list[Pair]:
        sources, targets = (list(read_lines(self.path_of(name, direction))) for name in names)
        if not sources or len(sources) != len(targets):
            raise damaged_run(self.path_of(names[0], direction))
        return list(zip(sources, targets, strict=True))

    def write_base_dev(self, pairs: Sequence[Pair], direction: int) -> None:
        """Store the base model's dev set, for a direction that has one of its own too."""
        self.write_dev(pairs, direction, _BASE_DEV)

    def read_base_dev(self, direction: int) -> list[Pair]:
        is_there = self.path_of(_BASE_DEV[0], direction).exists()
        return self.read_dev(direction, _BASE_DEV) if is_there else []

    def write_mono(self, sentences: Sequence[str], direction: int) -> None:
        _write_lines(self.path_of(f"{MONO}.txt", direction), sentences)

    def read_mono(self, direction: int) -> list[str]:
        if not (path := self.path_of(f"{MONO}.txt", direction)).exists():
            raise damaged_run(path)
        return list(read_lines(path))

    def write_general(self, pairs: Sequence[Pair], direction: int) -> None:
        """Store general sentences with the base model's translations, to measure forgetting."""
        _write_pairs(self.path_of(GENERAL, direction), pairs)

    def read_general(self, direction: int = 0) -> list[Pair]:
        try:
            return msgspec.json.decode(
                self.path_of(GENERAL, direction).read_bytes(), type=list[Pair]
            )
        except (OSError, msgspec.DecodeError):
            return []  # the run can do without them

    def write_dictionary(self, entries: Sequence[Pair], direction: int) -> None:
        _write_pairs(self.path_of(DICTIONARY, direction), entries)

    def read_dictionary(self, direction: int) -> list[Pair]:
        path = self.path_of(DICTIONARY, direction)
        try:
            return msgspec.json.decode(path.read_bytes(), type=list[Pair]) if path.exists() else []
        except (OSError, msgspec.DecodeError) as error:
            raise damaged_run(path) from error

    def read_tokenizer(self, config: ModelConfig, direction: Direction | None = None) -> Tokenizer:
        """Return the run's tokenizer, set to `direction`, or else to the first."""
        config = config.with_directions([direction or config.each_direction[0]])
        if config.tokenizer.kind == PretrainedTokenizer.kind:
            return PretrainedFolder(self.frozen, config).load_tokenizer()
        return read_tokenizer(self.run, config, f"Copy the one in {self.path} to its place.")

    def read_dataset(self, shape: Architecture, kind: str = CORPUS, direction: int = 0) -> Dataset:
        stem = self.path_of(kind, direction)
        try:
            return Dataset(stem, max(shape.vocabulary, shape.source_vocabulary))
        except (OSError, ValueError) as error:
            raise damaged_run(stem.with_suffix(TOKENS)) from error

    def read_pairs(self, config: ModelConfig, index: int, most: int) -> list[Pair]:
        """Return a direction's own and rehearsed pairs as text; or a sample, if they are more."""
        datasets = self.datasets_of(config.architecture, index)
        stride = math.ceil(sum(map(len, datasets)) / most)
        tokenizer = self.read_tokenizer(config, config.each_direction[index])
        return [pair for dataset in datasets for pair in dataset.decoded(tokenizer, stride)]

    def datasets_of(self, shape: Architecture, index: int) -> list[Dataset]:
        """Return a direction's own pairs and those that it rehearses, as far as it has them."""
        return [
            self.read_dataset(shape, kind, index)
            for kind in (CORPUS, REHEARSED)
            if self.path_of(kind, index).with_suffix(TOKENS).exists()
        ]

    def read_mixture(
        self,
        config: ModelConfig,
        mono: BackTranslation | None = None,
        inheritance: Inheritance | None = None,
    ) -> Mixture:
        """Return what is to be trained on now: before back-translation, or after it."""
        every, inheritance = config.each_direction, inheritance or Inheritance()
        directions = every[: len(every) - len(inheritance.directions)]

        def part(kind: str, index: int, direction: Direction) -> Part:
            dataset = self.read_dataset(config.architecture, kind, index)
            spellings = config.with_directions([direction]).chosen_spellings
            return Part(
                dataset, self.read_tokenizer(config, direction), kind == SYNTHETIC, spellings
            )

        wanted = [(CORPUS, index, direction) for index, direction in enumerate(directions)]
        if mono and mono.made is None:
            wanted += [
                (REVERSE, index, reverse_of(directions[index]))
                for index in mono.directions
                if not has_reverse(directions, directions[index])
            ]
        elif mono:
            made = zip(mono.directions, mono.made or [], strict=True)
            wanted += [(SYNTHETIC, index, directions[index]) for index, pairs in made if pairs]
        mixture = Mixture([part(*each) for each in wanted], mono.epoch_pairs if mono else None)
        rehearsed = [
            (part(REHEARSED, index, every[index]), size)
            for index, size in enumerate(inheritance.rehearsed)
            if size
        ]
        return RehearsingMixture(mixture, rehearsed) if rehearsed else mixture

    def rewind_log(self, size: int) -> None:
        """Forget what was logged after the save from which the run goes on."""
        if self.log_size() > size:
            os.truncate(self.run / LOG, size)

    def log(self, spent: Spent, **figures: object) -> None:
        epochs, seconds = round(spent.epochs, 3), round(spent.seconds, 1)
        entry = {"step": spent.steps, "epochs": epochs, "seconds": seconds, **figures}
        path = self.run / LOG
        with explained(f"write {path}", WRITABLE), path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def log_size(self) -> int:
        return (self.run / LOG).stat().st_size if (self.run / LOG).exists() else 0


def _write_lines(path: Path, lines: Sequence[str]) -> None:
    write_whole(path, "".join(f"{line}\n" for line in lines).encode())


def _write_pairs(path: Path, pairs: Sequence[Pair]) -> None:
    write_whole(path, json.dumps(pairs, ensure_ascii=False, indent=0).encode())
