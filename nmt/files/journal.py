"""Keep finished translations on disk while a long run lasts, so that a stopped one can go on."""

import glob
import logging
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from nmt.errors import counted
from nmt.spans.marked import Marked
from nmt.system.files import PARTIAL
from nmt.translating.results import Translation

log = logging.getLogger(__name__)

Text = TypeVar("Text", str, Marked)

_BLOCK = 32  # texts, which are found again by their digest
_HEADER = struct.Struct("<16sI")  # a block's digest, and the length of its translations
_SLICE_SECONDS = 8  # the most work that is lost; the longer, the better the engine's batches
_QUICK_SECONDS = 1  # a run that is over by then writes no journal


class Journal:
    def __init__(
        self, output: Path | None, is_folder: bool, settings: str, keeps_sentences: bool
    ) -> None:
        """`settings` is a digest of all that a translation depends on besides its text."""
        self._keeps_sentences = keeps_sentences  # which only a review needs
        self._path: Path | None = None
        if output:
            folder, self._stem = (
                (output, ".nmt") if is_folder else (output.parent, f".{output.name[:50]}")
            )
            self._path = folder / f"{self._stem}.{settings}.journal"
        self._places: dict[bytes, tuple[int, int]] = {}
        self._unsaved: list[tuple[bytes, list[Translation]]] = []
        self._slice, self._started, self._has_resumed = 2 * _BLOCK, time.monotonic(), False

    def __enter__(self) -> Self:
        if self._path:
            with suppress(OSError), self._path.open("r+b") as file:
                size, place = file.seek(0, 2), file.seek(0)
                while len(header := file.read(_HEADER.size)) == _HEADER.size:
                    key, length = _HEADER.unpack(header)
                    if not 0 < length <= size - file.tell():
                        break
                    self._places[key] = file.tell(), length
                    place = file.seek(length, 1)
                file.truncate(place)  # a block that was being written when the run was killed
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not self._path:
            return
        if error is None:
            self._remove(self._path)
            return
        if issubclass(error, KeyboardInterrupt):
            self._save()
        if self._path.exists():
            log.warning(
                "Stopped. The work so far is kept, and the same command goes on from there."
            )

    def _remove(self, path: Path) -> None:
        """Remove this journal, any with other settings, and what a killed run left."""
        with suppress(OSError):
            stem = glob.escape(self._stem)
            for pattern in f"{stem}.*.journal", *([f"{stem}.*{PARTIAL}"] if self._places else []):
                for leftover in path.parent.glob(pattern):
                    leftover.unlink()

    def translate(
        self,
        files: Sequence[Sequence[Text]],
        translate: Callable[[list[Text]], list[Translation]],
        skip: Callable[[int], object],
        own_pairs: str = "",
    ) -> Iterator[Translation]:
        """Yield the translations of these files' texts. `skip` is told how many were known.

        `own_pairs` is a digest of what leads these texts and no others of the run.
        """
        if not self._path:
            return iter(translate([text for texts in files for text in texts]))
        blocks = [texts[at : at + _BLOCK] for texts in files for at in range(0, len(texts), _BLOCK)]
        keys = [_key(block, own_pairs) for block in blocks]
        found = {index: known for index, key in enumerate(keys) if (known := self._load(key))}
        skip(sum(map(len, found.values())))
        waiting = [index for index in reversed(range(len(blocks))) if index not in found]
        while waiting:
            chosen, texts = [], list[Text]()
            while waiting and len(texts) < self._slice:
                chosen.append(waiting.pop())
                texts += blocks[chosen[-1]]
            start, results = time.monotonic(), iter(translate(texts))
            rate = len(texts) / max(time.monotonic() - start, 1e-6)
            self._slice = max(_BLOCK, min(int(rate * _SLICE_SECONDS), 8 * self._slice))
            for index in chosen:
                found[index] = [next(results) for _ in blocks[index]]
                self._unsaved.append((keys[index], found[index]))
            if time.monotonic() > self._started + _QUICK_SECONDS:
                self._save()
        return (result for index in range(len(blocks)) for result in found[index])

    def _load(self, key: bytes) -> list[Translation] | None:
        if not (self._path and key in self._places):
            return None
        with suppress(OSError, msgspec.DecodeError), self._path.open("rb") as file:
            start, length = self._places[key]
            file.seek(start)
            known = msgspec.msgpack.decode(file.read(length), type=list[Translation])
            if self._keeps_sentences and not all(each.segments for each in known):
                return None
            if not self._has_resumed:
                done = counted(len(self._places) * _BLOCK, "text")
                log.info(f"Going on from where the last run stopped, after about {done}.")
            self._has_resumed = True
            return known
        return None

    def _save(self) -> None:
        """If the journal cannot be written, the output's own error will say why."""
        unsaved, self._unsaved = self._unsaved, []
        if not (self._path and unsaved):
            return
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                for key, results in unsaved:
                    with suppress(UnicodeEncodeError):  # half of a surrogate pair
                        storable = [_storable(each, self._keeps_sentences) for each in results]
                        stored = msgspec.msgpack.encode(storable)
                        file.write(_HEADER.pack(key, len(stored)) + stored)


def _key(texts: Sequence[str | Marked], own_pairs: str) -> bytes:
    parts = (
        t if isinstance(t, str) else (t.text, t.spans, t.syntax and t.syntax.directives)
        for t in texts
    )
    return blake2b(ascii([own_pairs, *parts]).encode(), digest_size=16).digest()


def _storable(result: Translation, keeps_sentences: bool) -> Translation:
    bare = Marked.without_syntax
    brief = replace(result, sentences=(), segments=None, matches=[], marked=bare(result.marked))
    if not (keeps_sentences and (cut := result.segments)):
        return brief
    pairs = (p._replace(source=bare(p.source), target=bare(p.target)) for p in result.sentences)
    cut = cut._replace(parts=[*map(bare, cut.parts)], gaps=[*map(bare, cut.gaps)])
    return replace(brief, sentences=tuple(pairs), segments=cut)
