"""Translate what a request asks for. Nothing here knows about HTTP."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from nmt.errors import NmtError
from nmt.server.batching import SHORT_CHARACTERS, Scheduler
from nmt.server.contents import Content, Finished, Languages, language_sample
from nmt.server.detection import SAMPLE_CHARACTERS, Detector
from nmt.server.limits import Limits, Refusal
from nmt.server.messages import Detection
from nmt.server.models import Models, name_of
from nmt.translating.warnings import Warnings

AUTO = "auto"

# A few words often look like a neighbouring language. Only above this probability is a text
# taken to be in the target language already, and left as it is.
_CERTAIN = 0.97
_DOUBTFUL = 0.1  # below this, the detected language gets a warning

Outcome = TypeVar("Outcome")
# Takes a request's contents apart, which depends on the languages.
Reader = Callable[[Languages], Sequence[Content]]


@dataclass(frozen=True)
class Answer:
    source: str
    target: str
    detected: Detection | None
    finished: list[Finished] | None  # None if the source language is the target language

    def warnings(self, finished: Finished) -> list[str]:
        shown: list[str] = []
        if self.detected and self.detected.confidence < 100 * _DOUBTFUL:
            shown.append(f"the text may not be in {name_of(self.source)}.")
        if finished.warnings:
            warnings = Warnings(shown.append)
            for place, warning in finished.warnings:
                warnings.add(place, warning)
            warnings.count_the_rest()
        return shown


class Service:
    def __init__(self, models: Models, limits: Limits) -> None:
        self.models, self._limits = models, limits
        self._scheduler = Scheduler(limits.waiting_characters)
        self._detector: asyncio.Future[Detector] | None = None

    async def detect(self, text: str) -> list[Detection]:
        """Return every served language, the likeliest first."""
        if self._detector is None:  # it takes a second and 100 MB, which most servers never need
            loading = asyncio.to_thread(Detector, list(self.models.targets))
            self._detector = asyncio.ensure_future(loading)
        detector = await asyncio.shield(self._detector)
        return [Detection(round(100 * share, 1), code) for code, share in detector.ranked(text)]

    async def translate(
        self, read: Reader, size: int, source: str, target: str, n_best: int = 1
    ) -> Answer:
        """`size` is about how many characters `read` has to go through."""
        aside = partial(_aside, is_quick=size <= SHORT_CHARACTERS)
        target, detected = self.models.language(target), None
        if source.lower() == AUTO:
            contents = await aside(partial(read, (None, None)))
            detected = await self._detect_source(contents, target)
        source = detected.language if detected else self.models.language(source)
        if not (translator := await self.models.translator(source, target)):
            return Answer(source, target, detected, None)
        config = translator.config
        contents = await aside(partial(read, (config.source_language, config.target_language)))
        task = contents[0].task(translator, n_best)
        texts = [text for content in contents for text in content.texts]
        if sum(map(task.size, texts)) + len(texts) > self._limits.file_characters:
            raise Refusal(
                413,
                f"The text is over the limit of {self._limits.file_characters:,} characters. "
                "Split it.",
            )
        outcomes = iter(await self._scheduler.run(task, texts))

        def finish() -> list[Finished]:
            return [each.finished(list(islice(outcomes, len(each.texts)))) for each in contents]

        return Answer(source, target, detected, await aside(finish))

    async def _detect_source(self, contents: Sequence[Content], target: str) -> Detection:
        """Return the likeliest of the languages that can be translated into `target`."""
        ranked = await self.detect(language_sample(contents, SAMPLE_CHARACTERS))
        if ranked[0].language == target and ranked[0].confidence >= 100 * _CERTAIN:
            return ranked[0]
        sources = {*self.models.sources(target)}
        for each in ranked:
            if each.language in sources and (each.language != target or len(sources) == 1):
                return each
        raise NmtError(
            f"{name_of(target)} ({target}) is not available as a target language. /languages "
            "lists those that are."
        )


async def _aside(work: Callable[[], Outcome], is_quick: bool) -> Outcome:
    """Do slow work in a thread, so that the event loop goes on answering others."""
    return work() if is_quick else await asyncio.to_thread(work)
