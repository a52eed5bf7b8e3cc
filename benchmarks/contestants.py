"""The engines that `decoding.py` times. Each lives in a process of its own, with its own memory."""

import os
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

Translate = Callable[[list[str], int], list[str]]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
ENGLISH_TO_GERMAN = {"source_language": "en", "target_language": "de"}


@dataclass(frozen=True)
class Folders:
    nmt: Path
    ctranslate2: Path
    huggingface: Path
    steps: int | None  # for random weights, which never end a sentence
    prompt: tuple[str, str] | None = None  # a pretrained model's instruction, and its target's tag


def ours(folders: Folders, engine: str = "native", shortcuts: bool = True) -> Translate:
    import nmt
    from nmt.search.hypotheses import SearchRequest, SearchSettings

    translator = nmt.Translator.load(
        folders.nmt, engine=engine, device="cpu", **(ENGLISH_TO_GERMAN if folders.prompt else {})
    )
    search, tokenizer = translator.engine.search, translator.engine.tokenizer
    if not folders.steps:
        if not shortcuts:
            start = translator.engine.start
            translator.engine.start = lambda requests, settings: start(
                requests, replace(settings, shortcuts=False)
            )
        return translator.translate

    # `translate` would search again, since every such output loops.
    def fixed(lines: list[str], beam: int) -> list[str]:
        sources = [[*ids, tokenizer.end] for ids in tokenizer.encode_sources(lines)]
        found = search(
            [SearchRequest(ids, folders.steps - 1) for ids in sources],
            SearchSettings(beam, shortcuts=False),
        )
        return [tokenizer.decode(best.tokens) for best, *_ in found]

    return fixed


def _peer_tokenizer(folders: Folders) -> tuple[Callable, Callable]:
    """Return the functions from a line to its pieces, and back."""
    if not folders.prompt:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(str(folders.ctranslate2 / "source.spm"))
        return lambda line: [*pieces.encode(line, out_type=str), "</s>"], pieces.decode
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folders.nmt / "tokenizer.json"))
    return lambda line: tokenizer.encode(folders.prompt[0] + line).tokens, tokenizer.decoder.decode


def ctranslate2(folders: Folders, kind: str, workers: int, batch: int) -> Translate:
    from ctranslate2 import Translator

    encode, decode = _peer_tokenizer(folders)
    tag = folders.prompt[1].split() if folders.prompt else []
    model = Translator(
        str(folders.ctranslate2),
        compute_type=kind,
        inter_threads=workers,
        intra_threads=CORES // workers,
    )

    def translate(lines: list[str], beam: int) -> list[str]:
        results = model.translate_batch(
            list(map(encode, lines)),
            target_prefix=[tag] * len(lines) if tag else None,
            max_batch_size=batch,
            beam_size=beam,
            max_decoding_length=len(tag) + (folders.steps or 256),
        )
        return [decode(result.hypotheses[0][len(tag) :]) for result in results]

    return translate


def transformers(folders: Folders, batch: int = 32) -> Translate:
    from transformers import MarianMTModel, MarianTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with warnings.catch_warnings(action="ignore"):
        tokenizer = MarianTokenizer.from_pretrained(folders.huggingface)
    model = MarianMTModel.from_pretrained(folders.huggingface)

    def translate(lines: list[str], beam: int) -> list[str]:
        order, outputs = sorted(lines, key=len), []
        for start in range(0, len(order), batch):
            inputs = tokenizer(order[start : start + batch], return_tensors="pt", padding=True)
            steps = folders.steps or 2 * inputs["input_ids"].shape[1] + 11
            ids = model.generate(**inputs, num_beams=beam, max_new_tokens=steps)
            outputs += tokenizer.batch_decode(ids, skip_special_tokens=True)
        return list(map(dict(zip(order, outputs, strict=True)).get, lines))

    return translate


_loaded: list[Translate] = []


def _load(make: Callable[..., Translate], *arguments: object) -> None:
    _loaded[:] = [make(*arguments)]


def _timed(calls: list[list[str]], beam: int) -> tuple[float, list[str]]:
    start = time.perf_counter()
    outputs = [output for lines in calls for output in _loaded[0](lines, beam)]
    return len(outputs) / (time.perf_counter() - start), outputs


def _peak() -> float:
    status = Path("/proc/self/status")  # ru_maxrss would count the parent's peak too
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        * (1 if sys.platform == "darwin" else 1024)
        / 1e9
    )


class Contestant:
    def __init__(self, make: Callable[..., Translate], *arguments: object) -> None:
        self._process = ProcessPoolExecutor(1, get_context("spawn"))
        self._process.submit(_load, make, *arguments).result()

    def run(self, calls: list[list[str]], beam: int) -> tuple[float, list[str]]:
        """Sentences a second, and the translations."""
        return self._process.submit(_timed, calls, beam).result()

    def finish(self) -> float:
        """Its peak memory, in GB."""
        with self._process:
            return self._process.submit(_peak).result()
