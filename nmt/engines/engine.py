"""What every engine offers, and how to open one by its name."""

from collections.abc import Sequence
from typing import Protocol

from nmt.errors import UsageError
from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings
from nmt.store.folder import ModelFolder
from nmt.tokenization.tokenizer import Tokenizer

DEFAULT_ENGINE = "auto"


class Engine(Protocol):
    """Token ids in, hypotheses out. `tests/engines/test_every_engine.py` is the contract."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        """Return at least one hypothesis for each source, best first. Safe in several threads."""


def _open_pytorch(folder: ModelFolder, device: str, threads: int | None) -> Engine:
    from nmt.engines.pytorch.engine import load_engine

    return load_engine(folder, device, threads)


def _open_ctranslate2(folder: ModelFolder, device: str, threads: int | None) -> Engine:
    from nmt.engines.ctranslate2.engine import CTranslate2Engine

    return CTranslate2Engine(folder, device, threads)


# A new engine is one folder here and one entry below. Each is imported only when it is opened.
ENGINES = {"torch": _open_pytorch, "ctranslate2": _open_ctranslate2}


def open_engine(name: str, folder: ModelFolder, device: str, threads: int | None) -> Engine:
    if threads is not None and threads < 1:
        raise UsageError(f"--threads must be 1 or more, not {threads}.")
    if name == "auto":
        name = "torch" if device == "mps" else folder.DEFAULT_ENGINE  # only torch has Apple's GPU
    if name not in ENGINES:
        raise UsageError(f"Unknown --engine {name!r}. Choose auto, {' or '.join(ENGINES)}.")
    return ENGINES[name](folder, device, threads)
