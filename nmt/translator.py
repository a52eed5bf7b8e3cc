"""Text in, text out: one translation for each line, with nothing dropped."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from nmt.collector import without_collection
from nmt.config import ModelConfig
from nmt.engines.choice import DEFAULT_ENGINE, open_engine
from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError
from nmt.files import PathLike, Paths, as_paths
from nmt.finding import describe_model, find_model
from nmt.formats.pairs import Reading
from nmt.pipeline.assembly import Result, assemble
from nmt.pipeline.attempts import Candidate, Context, Sentence
from nmt.pipeline.resources import Memory, read_glossary
from nmt.pipeline.segments import Segmenter, Segments
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM, Progress, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.text.foreign import with_foreign_protected
from nmt.text.glossary import Glossary
from nmt.text.languages import base_language
from nmt.text.lines import DEFAULT_ENCODING, MAX_LINE_CHARACTERS
from nmt.text.projection import enclosed_phrases
from nmt.text.protection import protect
from nmt.text.spans import Marked
from nmt.text.tokenizer import output_text
from nmt.translation import Alternative, Translation

# What would break a line in two, or has no place in one.
_CONTROLS = re.compile("[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029]+")
_SENTENCES_AT_ONCE = 20_000


class Translator:
    def __init__(
        self,
        config: ModelConfig,
        engine: Engine,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
        split: bool = True,
    ) -> None:
        self.config, self.engine, self._glossary, self._memory = config, engine, glossary, memory
        codes = config.source_language, config.target_language
        source, target = (code and base_language(code) for code in codes)
        self._context = Context(engine.tokenizer, source, target, config.decoding.length_ratio)
        self._segment = Segmenter(source, split, config.decoding.max_source_length, self._measure)

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        glossary: Paths = None,
        memory: Paths = None,
        split: bool = True,
        engine: str = DEFAULT_ENGINE,
        device: str = "auto",
        threads: int | None = None,
        encoding: str = DEFAULT_ENCODING,
    ) -> "Translator":
        """Load a model folder, or the starter. A language that it does not have is refused."""
        folder = find_model(model)
        config = describe_model(folder).for_languages(source_language, target_language)
        reading = Reading(None, None, encoding, config.source_language, config.target_language)
        terms = read_glossary(as_paths(glossary), reading) if glossary else None
        known = Memory(as_paths(memory), reading) if memory else None
        return cls(
            config, open_engine(engine, folder, config, device, threads), terms, known, split
        )

    def translate(self, lines: Iterable[str], beam: int = DEFAULT_BEAM) -> list[str]:
        return [result.translation for result in self.translate_in_detail(lines, beam)]

    @without_collection()
    def translate_in_detail(
        self,
        lines: Iterable[str],
        beam: int = DEFAULT_BEAM,
        n_best: int = 1,
        progress: Callable[[float], object] | None = None,
    ) -> list[Translation]:
        """With scores, warnings and `n_best` distinct alternatives.

        `progress` is told, after each batch, about how many more lines are done.
        """
        if isinstance(lines, str):
            raise TypeError("Pass a list of lines, such as [text], not one string.")
        lines = list(lines)
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NmtError(
                    f"Line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Break it up."
                )
        texts = [
            protect(_CONTROLS.sub(" ", line.replace("\ufeff", "")).rstrip(" ")) for line in lines
        ]
        results = self.translate_marked(texts, beam, n_best, progress, fragments=False)
        return [
            # A copy is exact, down to the spaces and controls.
            described(
                line, result, line if result.origin == "source" and result.text == text else None
            )
            for line, text, result in zip(lines, texts, results, strict=True)
        ]

    @without_collection()
    def translate_marked(
        self,
        texts: Sequence[Marked],
        beam: int = DEFAULT_BEAM,
        n_best: int = 1,
        progress: Callable[[float], object] | None = None,
        fragments: bool = True,
    ) -> list[Result]:
        """Translate a document's texts, whose spans have been found already."""
        if not (1 <= beam <= MAX_BEAM and 1 <= n_best <= MAX_BEAM):
            raise UsageError(f"--beam and --n-best must be from 1 to {MAX_BEAM}.")
        decoding = self.config.decoding
        settings = SearchSettings(
            max(beam, n_best), n_best, decoding.length_ratio, decoding.length_penalty
        )
        lines = [self._segments(text) for text in texts]
        parts = [part for line in lines for part in line.parts]
        report = progress and (lambda count: progress(count * len(lines) / len(parts)))
        found = (
            candidates
            for start in range(0, len(parts), _SENTENCES_AT_ONCE)
            for candidates in self._translate(
                parts[start : start + _SENTENCES_AT_ONCE], settings, report
            )
        )
        return [
            assemble(line, [next(found) for _ in line.parts], n_best, fragments) for line in lines
        ]

    def _segments(self, text: Marked) -> Segments:
        if any(map(str.isalpha, text.text)):
            text = replace(text, text=unicodedata.normalize("NFC", text.text))
        if self._memory and self._memory.recall(text):
            return self._segment.whole(text)
        text = self._glossary.marked(text) if self._glossary else text
        return self._segment(with_foreign_protected(text, self.engine.tokenizer.knows))

    def _translate(
        self, parts: Sequence[Marked], settings: SearchSettings, progress: Progress
    ) -> list[list[Candidate]]:
        recalled = [self._memory and self._memory.recall(part) for part in parts]
        sentences = [
            Sentence(part, self._context)
            for part, known in zip(parts, recalled, strict=True)
            if not known
        ]
        asking = sentences
        while asking := [sentence for sentence in asking if sentence.request]:
            sources = self._encoded([str(sentence.request) for sentence in asking])
            found = search_without_loops(self.engine.search, sources, settings, progress)
            for sentence, tokens, hypotheses in zip(asking, sources, found, strict=True):
                sentence.answer(tokens, hypotheses)
            progress = None
        phrases = self._phrases(sentences, settings)
        translated = (sentence.candidates(settings.n_best, phrases) for sentence in sentences)
        return [[known] if known else next(translated) for known in recalled]

    def _phrases(self, sentences: Sequence[Sentence], settings: SearchSettings) -> dict[str, str]:
        """What each pair of tags encloses, translated by itself."""
        tagged = (sentence.source for sentence in sentences if sentence.source.spans)
        texts = list(dict.fromkeys(text for source in tagged for text in enclosed_phrases(source)))
        if not texts:
            return {}
        found = self.engine.search(self._encoded(texts), replace(settings, beam=1, n_best=1))
        outputs = (output_text(self.engine.tokenizer, best.tokens) for best, *_ in found)
        return dict(zip(texts, outputs, strict=True))

    def _encoded(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer = self.engine.tokenizer
        return [[*ids, tokenizer.end] for ids in tokenizer.encode_sources(texts)]

    def _measure(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self.engine.tokenizer.encode_sources(texts)))


def described(source: str, result: Result, copy: str | None = None) -> Translation:
    first, *_ = alternatives = [
        Alternative(text.render() if copy is None else copy, score)
        for text, score in result.alternatives
    ]
    return Translation(
        source, first.translation, first.score, result.warnings, alternatives, result.origin
    )
