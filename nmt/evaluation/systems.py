"""Have a model translate a test set, and count its use of a glossary."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmt.errors import counted
from nmt.evaluation.comparison import TermUse
from nmt.evaluation.references import TestSet, plain_text
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.store.folder import ModelFolder

log = logging.getLogger(__name__)


class Output(NamedTuple):
    lines: list[str]
    remembered: int | None = None  # these two as in `SystemScores`
    beam: int | None = None


@dataclass(frozen=True)
class TranslateOptions:
    """The options of `nmt translate` that apply to every model."""

    glossaries: list[Path]
    memories: list[Path]
    beam: int
    device: str
    threads: int | None
    encoding: str


def term_counter(
    options: TranslateOptions, test: TestSet, reading: CorpusOptions
) -> Callable[[list[str]], TermUse | None]:
    """Read the glossaries now, so that a mistake in one shows before anything is translated."""
    if not options.glossaries:
        return lambda _: None
    from nmt.evaluation.wording import count_terms
    from nmt.translating.glossary import read_glossary

    source = test.source_language or reading.source_language
    languages = CorpusOptions(None, None, options.encoding, source, test.language)
    return partial(count_terms, read_glossary(options.glossaries, languages), test)


def translate_test_set(
    folder: ModelFolder,
    test: TestSet,
    options: TranslateOptions,
    progress: Callable[[float], object] | None,
) -> Output:
    from nmt.evaluation.wording import count_remembered
    from nmt.translator import Translator

    model, config = folder.hub_name or folder.path, folder.config
    translator = Translator.load(
        model,
        source_language=test.source_language if len(config.source_languages) > 1 else None,
        target_language=test.language if len(config.target_languages) > 1 else None,
        glossary=options.glossaries,
        memory=options.memories,
        device=options.device,
        threads=options.threads,
        encoding=options.encoding,
    )
    if test.messages:
        texts = [message.source for message in test.messages]
        results = translator._pipeline.translate_texts(texts, options.beam, 1, progress)
    else:
        results = translator.translate_in_detail(
            test.sources, options.beam, progress=progress, matches=False
        )
    if flagged := sum(bool(result.faults) for result in results):
        log.info(f"{model}: warnings for {counted(flagged, 'line')}, which `nmt translate` shows.")
    lines = [plain_text(each.marked) if test.messages else each.translation for each in results]
    remembered = count_remembered(translator, results) if options.memories else None
    return Output(lines, remembered, options.beam)
