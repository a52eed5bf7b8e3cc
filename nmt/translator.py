"""Text in, text out: one translation for each line, with nothing dropped."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from nmt.checkpoint import Checkpoint, load_checkpoint
from nmt.config import find_model
from nmt.devices import choose_device
from nmt.errors import NmtError, UsageError
from nmt.files import PathLike
from nmt.search.batching import search_all
from nmt.search.beam import Vocabulary
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM, Hypothesis, SearchSettings
from nmt.text.lines import MAX_LINE_CHARACTERS, tidy
from nmt.text.splitting import join_parts, split_to_fit
from nmt.translation import Alternative, Translation


@dataclass(frozen=True)
class _Part:
    """A line, or as much of it as the model takes at once."""

    text: str
    ids: list[int] | None  # None if it has nothing to translate


@dataclass(frozen=True)
class _Candidate:
    text: str
    log_probability: float = 0.0
    length: int = 0
    warning: str | None = None


class Translator:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.config = checkpoint.config
        self._model, self._tokenizer = checkpoint.model, checkpoint.tokenizer
        self._vocabulary = Vocabulary(self._tokenizer.end, self._tokenizer.banned, self._text)

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        device: str = "auto",
        threads: int | None = None,
    ) -> "Translator":
        """Load a model folder, or the starter. A language that it does not have is refused."""
        checkpoint = load_checkpoint(find_model(model), choose_device(device, threads))
        checkpoint.config.require_languages(source_language, target_language)
        return cls(checkpoint)

    def translate(self, lines: Iterable[str], beam: int = DEFAULT_BEAM) -> list[str]:
        return [result.translation for result in self.translate_in_detail(lines, beam)]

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
        if not (1 <= beam <= MAX_BEAM and 1 <= n_best <= MAX_BEAM):
            raise UsageError(f"--beam and --n-best must be from 1 to {MAX_BEAM}.")
        lines = list(lines)
        parts = self._split(lines)
        decoding = self.config.decoding
        settings = SearchSettings(
            max(beam, n_best), n_best, decoding.length_ratio, decoding.length_penalty
        )
        sources = [part.ids for line in parts for part in line if part.ids]
        report = progress and (lambda count: progress(count * len(lines) / len(sources)))
        found = iter(self._search(sources, settings, report))
        return [
            _assemble(
                line,
                [self._candidates(part, next(found)[:n_best] if part.ids else []) for part in own],
                n_best,
            )
            for line, own in zip(lines, parts, strict=True)
        ]

    def _split(self, lines: Sequence[str]) -> list[list[_Part]]:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NmtError(
                    f"Line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Break it up."
                )
        limit, encode = self.config.decoding.max_source_length, self._tokenizer.encode_sources

        def measure(texts: Sequence[str]) -> list[int]:
            return list(map(len, encode(texts)))

        parts = [[part] for part in self._parts([tidy(line) for line in lines])]
        for index, (whole,) in enumerate(parts):
            if whole.ids and len(whole.ids) > limit + 1:
                parts[index] = self._parts(
                    [*map(str.strip, split_to_fit(whole.text, limit, measure))]
                )
        return parts

    def _parts(self, texts: Sequence[str]) -> list[_Part]:
        return [
            _Part(text, [*ids, self._tokenizer.end] if any(map(str.isalpha, text)) else None)
            for text, ids in zip(texts, self._tokenizer.encode_sources(texts), strict=True)
        ]

    def _search(
        self,
        sources: list[list[int]],
        settings: SearchSettings,
        progress: Callable[[int], object] | None,
    ) -> list[list[Hypothesis]]:
        return search_all(self._model, sources, self._vocabulary, settings, progress)

    def _candidates(self, part: _Part, hypotheses: list[Hypothesis]) -> list[_Candidate]:
        if part.ids is None:
            return [_Candidate(part.text)]
        candidates = [
            _Candidate(
                text,
                found.log_probability,
                found.length,
                "the translation ran to its length limit" if found.cut_off else None,
            )
            for found in hypotheses
            if (text := self._text(found.tokens))
        ]
        return candidates or [
            _Candidate(part.text, warning="the model gave nothing, so the source is copied")
        ]

    def _text(self, tokens: list[int]) -> str:
        # Bytes can spell a line separator, or nothing valid at all.
        return tidy(self._tokenizer.decode(tokens).replace("\ufffd", ""))


def _assemble(line: str, parts: list[list[_Candidate]], n_best: int) -> Translation:
    """Join each part's best candidate. Each alternative differs from that in one part."""
    best = [candidates[0] for candidates in parts]
    warnings = list(dict.fromkeys(each.warning for each in best if each.warning))
    if not any(each.length for each in best):
        return Translation(line, line, None, warnings, [Alternative(line, None)])
    if len(parts) > 1:
        warnings.insert(0, f"too long for the model, so translated in {len(parts)} parts")
    swaps = heapq.merge(
        *([(rank, index) for rank in range(1, len(each))] for index, each in enumerate(parts))
    )
    choices = [best]
    choices += (
        [*best[:i], parts[i][rank], *best[i + 1 :]] for rank, i in islice(swaps, n_best - 1)
    )
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    alternatives = [
        Alternative(
            indent + join_parts([each.text for each in choice]),
            sum(each.log_probability for each in choice) / sum(each.length for each in choice),
        )
        for choice in choices
    ]
    return Translation(
        line, alternatives[0].translation, alternatives[0].score, warnings, alternatives
    )
