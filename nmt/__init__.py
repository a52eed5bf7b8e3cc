"""Train a translation model on parallel text, translate with it, and score the result."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmt.aligner import AlignedDocuments, AlignedPair, align
    from nmt.checking.check import CorpusReport, Suspect, check
    from nmt.errors import NmtError
    from nmt.evaluation.evaluate import Evaluation, evaluate
    from nmt.exporting.export import Export, export
    from nmt.files.options import FileReport
    from nmt.server.serve import serve
    from nmt.store.info import ModelComparison, ModelInfo, info
    from nmt.training.train import TrainingResult, train
    from nmt.translating.results import Translation
    from nmt.translating.scoring import TokenScores
    from nmt.translator import Translator

__version__ = "0.2.0"
__all__ = [
    "AlignedDocuments",
    "AlignedPair",
    "CorpusReport",
    "Evaluation",
    "Export",
    "FileReport",
    "ModelComparison",
    "ModelInfo",
    "NmtError",
    "Suspect",
    "TokenScores",
    "TrainingResult",
    "Translation",
    "Translator",
    "align",
    "check",
    "evaluate",
    "export",
    "info",
    "serve",
    "train",
]

# Imported on first use, so that `--help` and scoring two files never wait for torch.
_HOMES = {
    "AlignedDocuments": "aligner",
    "AlignedPair": "aligner",
    "CorpusReport": "checking.check",
    "Evaluation": "evaluation.evaluate",
    "Export": "exporting.export",
    "FileReport": "files.options",
    "ModelComparison": "store.info",
    "ModelInfo": "store.info",
    "NmtError": "errors",
    "Suspect": "checking.check",
    "TokenScores": "translating.scoring",
    "TrainingResult": "training.train",
    "Translation": "translating.results",
    "Translator": "translator",
    "align": "aligner",
    "check": "checking.check",
    "evaluate": "evaluation.evaluate",
    "export": "exporting.export",
    "info": "store.info",
    "serve": "server.serve",
    "train": "training.train",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
