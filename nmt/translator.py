"""Text in, text out: one translation for each line, with nothing dropped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from nmt.checkpoint import Checkpoint, load_checkpoint
from nmt.config import find_model
from nmt.devices import choose_device
from nmt.errors import NmtError, UsageError
from nmt.files import PathLike
from nmt.search.beam import Vocabulary
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM, Hypothesis, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.text.lines import MAX_LINE_CHARACTERS, tidy
from nmt.text.splitting import join_parts, split_to_fit
from nmt.text.tokenizer import Tokenizer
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
        self._vocabulary = search_vocabulary(checkpoint.tokenizer)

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
        found = iter(search_without_loops(self._model, sources, self._vocabulary, settings, report))
        return [
            _assemble(
                line,
                [self._candidates(part, next(found) if part.ids else [], n_best) for part in own],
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
                texts = split_to_fit(whole.text, limit, measure)
                parts[index] = self._parts([text.strip() for text in texts])
        return parts

    def _parts(self, texts: Sequence[str]) -> list[_Part]:
        return [
            _Part(text, [*ids, self._tokenizer.end] if any(map(str.isalpha, text)) else None)
            for text, ids in zip(texts, self._tokenizer.encode_sources(texts), strict=True)
        ]

    def _candidates(self, part: _Part, found: list[Hypothesis], count: int) -> list[_Candidate]:
        if part.ids is None:
            return [_Candidate(part.text)]
        candidates = (
            _Candidate(text, each.log_probability, each.length, _warning(each))
            for each in found
            if (text := output_text(self._tokenizer, each.tokens))
        )
        copy = _Candidate(part.text, warning="the model gave nothing, so the source is copied")
        return list(islice(candidates, count)) or [copy]


def output_text(tokenizer: Tokenizer, tokens: list[int]) -> str:
    # Bytes can spell a line separator, or nothing valid at all.
    return tidy(tokenizer.decode(tokens).replace("\ufffd", ""))


def search_vocabulary(tokenizer: Tokenizer) -> Vocabulary:
    placeholders = list(tokenizer.placeholders.values())
    return Vocabulary(
        tokenizer.end, tokenizer.banned, placeholders, partial(output_text, tokenizer)
    )


def _warning(found: Hypothesis) -> str | None:
    if found.cut_off:
        return "the translation ran to its length limit"
    return "the first translation looped, so repeats were blocked" if found.blocked else None


def _assemble(line: str, parts: list[list[_Candidate]], n_best: int) -> Translation:
    best = [candidates[0] for candidates in parts]
    warnings = list(dict.fromkeys(each.warning for each in best if each.warning))
    if not any(each.length for each in best):
        return Translation(line, line, None, warnings, [Alternative(line, None)])
    if len(parts) > 1:
        warnings.insert(0, f"too long for the model, so translated in {len(parts)} parts")
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    scores: dict[str, float] = {}
    for choice in _choices(parts):
        score = sum(each.log_probability for each in choice) / sum(each.length for each in choice)
        scores.setdefault(indent + join_parts([each.text for each in choice]), score)
        if len(scores) == n_best:
            break
    first, *_ = alternatives = [Alternative(*item) for item in scores.items()]
    return Translation(line, first.translation, first.score, warnings, alternatives)


def _choices(parts: list[list[_Candidate]]) -> Iterator[list[_Candidate]]:
    """The best candidate of every part; then the same with one part's runner-up, and so on."""
    best = [candidates[0] for candidates in parts]
    yield best
    for rank in range(1, max(map(len, parts))):
        for index, candidates in enumerate(parts):
            if rank < len(candidates):
                yield [*best[:index], candidates[rank], *best[index + 1 :]]
