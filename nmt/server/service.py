"""Translate what a request asks for. Nothing here knows about HTTP."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from nmt.errors import NmtError
from nmt.files.warnings import Warnings
from nmt.server.batching import SHORT_CHARACTERS, Scheduler
from nmt.server.contents import Content, Output, PlainText, language_sample
from nmt.server.corrections import Corrections
from nmt.server.detection import SAMPLE_CHARACTERS, Detector
from nmt.server.limits import Limits, Refusal
from nmt.server.messages import Detection
from nmt.server.models import UNNAMED, Direction, Models, name_of
from nmt.server.threads import Threads
from nmt.translator import Translator

AUTO = "auto"

# A few words often look like a neighbouring language. Only above this probability is a text
# taken to be in the target language already, and left as it is.
_CERTAIN = 0.97
_DOUBTFUL = 0.1  # below this, the detected language gets a warning

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Submission:
    """A request's texts, or its file."""

    originals: list[bytes]
    read: Callable[[Translator | None], Sequence[Content]]  # None while the language is unknown
    is_file: bool = False
    is_plain_text: bool = False


@dataclass(frozen=True)
class Answer:
    source: str
    target: str
    detected: Detection | None
    outputs: list[Output]  # one for each of the originals
    doubts: list[str]  # about the languages

    def warnings(self, output: Output) -> list[str]:
        shown = [*self.doubts]
        if output.faults:
            warnings = Warnings(shown.append)
            warnings.extend(output.faults)
            warnings.count_the_rest()
        return shown


class Service:
    def __init__(self, models: Models, limits: Limits, corrections: Corrections | None) -> None:
        self.models, self._limits, self._corrections = models, limits, corrections
        self._scheduler = Scheduler(limits.waiting_characters)
        # Few, since each may need much memory. Files have their own, so that no text waits for one.
        self._file_threads, self._text_threads = Threads(2, "nmt-files"), Threads(4, "nmt-texts")
        self._detector: asyncio.Future[Detector] | None = None

    async def detect(self, text: str) -> list[Detection]:
        """Return every served language, the likeliest first."""
        if self._detector is None:  # it takes a second and 100 MB, which most servers never need
            loading = asyncio.to_thread(Detector, list(self.models.targets))
            self._detector = asyncio.ensure_future(loading)
        detector = await asyncio.shield(self._detector)
        return [Detection(round(100 * share, 1), code) for code, share in detector.ranked(text)]

    async def translate(
        self, submission: Submission, source: str, target: str, n_best: int = 1
    ) -> Answer:
        def read(translator: Translator | None) -> Sequence[Content]:
            contents = submission.read(translator)
            self._limits.require_within(len(text) for c in contents for text in c.plain_texts())
            return contents

        asked_target, target = target, self.models.language(target)
        detected, doubts = None, list[str]()
        if source.lower() == AUTO:
            contents = await self._without_blocking(submission, partial(read, None))
            detected, doubts = await self._detect_source(contents, target)
        source = detected.language if detected else self.models.language(source)
        if not (direction := self.models.direction(source, target)):
            return Answer(source, target, detected, list(map(Output, submission.originals)), doubts)
        translator = await self.models.translator(direction)
        if not translator.config.target_language and asked_target != UNNAMED:
            name = name_of(asked_target)
            doubts.append(f"the model does not name its target language, which may not be {name}.")
        if self._corrections:  # first, since a catalogue takes its view of the memory when read
            await self._corrections.teach(direction, translator)
        contents = await self._without_blocking(submission, partial(read, translator))
        texts = [text for content in contents for text in content.texts]
        outcomes = iter(await self._scheduler.run(contents[0].task(translator, n_best), texts))

        def assemble() -> list[Output]:
            outputs = [c.assemble(list(islice(outcomes, len(c.texts)))) for c in contents]
            if self._corrections and submission.is_plain_text:
                for index, text in enumerate(submission.originals):
                    if corrected := self._corrections.of_whole_text(translator, text.decode()):
                        outputs[index] = Output(corrected.encode())
            return outputs

        outputs = await self._without_blocking(submission, assemble)
        return Answer(source, target, detected, outputs, doubts)

    async def direction_of(self, texts: list[str], source: str, target: str) -> Direction | None:
        """Return the direction that these texts are translated in; or None if they are copied."""
        target = self.models.language(target)
        if source.lower() == AUTO:
            contents = [PlainText([text], [""]) for text in texts]
            source = (await self._detect_source(contents, target))[0].language
        return self.models.direction(self.models.language(source), target)

    async def _without_blocking(
        self, submission: Submission, work: Callable[[], Outcome]
    ) -> Outcome:
        """Do the work in a thread, unless it is quicker than handing it to one."""
        size = sum(len(text) + 1 for text in submission.originals)
        if submission.is_plain_text and size <= SHORT_CHARACTERS:
            return work()
        threads = self._file_threads if submission.is_file else self._text_threads
        seconds = self._limits.reading_seconds + size / self._limits.reading_bytes_per_second
        try:
            return await threads.run(work, seconds)
        except TimeoutError:
            problem = "This takes far longer to read than its size should need."
            raise Refusal(413, f"{problem} Split it, or use `nmt translate`.") from None

    async def _detect_source(
        self, contents: Sequence[Content], target: str
    ) -> tuple[Detection, list[str]]:
        """Return the likeliest language that can be translated into `target`, and any doubts."""
        ranked = await self.detect(language_sample(contents, SAMPLE_CHARACTERS))
        if ranked[0].language == target and ranked[0].confidence >= 100 * _CERTAIN:
            return ranked[0], [f"the text seems to be in {name_of(target)} already."]
        sources = {*self.models.sources(target)}
        if len(sources) > 1:
            sources.discard(target)
        if possible := [each for each in ranked if each.language in sources]:
            best, *others = possible
            # Languages that the detector lacks all get the same confidence.
            is_tied = bool(others) and others[0].confidence == best.confidence
            is_doubtful = is_tied or best.confidence < 100 * _DOUBTFUL
            doubt = f"the text may not be in {name_of(best.language)}."
            return best, [doubt] if is_doubtful else []
        raise NmtError(
            f"{name_of(target)} ({target}) is not available as a target language. /languages "
            "lists those that are."
        )
