"""Join the translations of a line's parts into translations of the line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import regex

from nmt.spans.marked import FOREIGN, HOLE, Marked, Role, joined
from nmt.text.scripts import has_letters, joins_closely
from nmt.translating.attempts import Candidate
from nmt.translating.segments import NO_GAPS, Segments

_OPEN_ENDED = regex.compile(rf"(?r)[\w{HOLE},;:，；：、]$")
_FULL_STOP = regex.compile(r"(?r)(?<![.。])[.。]$")


class Result(NamedTuple):
    alternatives: list[tuple[Marked, float | None]]  # distinct, with their scores, best first
    warnings: list[str]
    origin: str  # model, memory, mixed, or source for a copy
    repairs: list[str]
    confidence: float | None = None

    @property
    def text(self) -> Marked:
        return self.alternatives[0][0]


def assemble(
    segments: Segments, parts: Sequence[list[Candidate]], n_best: int, fragment: bool
) -> Result:
    """Return the `n_best` translations of a line, from the candidates for each of its parts.

    A `fragment`, such as a heading or a button's label, may end with no full stop.
    """
    best = [candidates[0] for candidates in parts]
    if segments.gaps == NO_GAPS and n_best == 1 and best[0].length and not fragment:
        (only,) = best  # the fast path: most lines are a single sentence
        scored = only.text, only.log_probability / only.length
        return Result([scored], [*only.warnings], "model", [*only.repairs], only.confidence)
    warnings = list(dict.fromkeys(warning for each in best for warning in each.warnings))
    repairs = list(dict.fromkeys(repair for each in best for repair in each.repairs))
    if segments.overlong and len(parts) > 1:
        repairs.insert(0, f"too long for the model, so translated in parts: {len(parts)}")
    if any(s.name == FOREIGN and has_letters(s.text) for gap in segments.gaps for s in gap.spans):
        warnings.append("a sentence is all in letters that the model lacks, so it is copied")
    alternatives: dict[str, tuple[Marked, float | None]] = {}
    for choice in _combinations(parts):
        length = sum(each.length for each in choice)
        score = sum(each.log_probability for each in choice) / length if length else None
        text = _joined(segments, choice, fragment)
        alternatives.setdefault(text.render(), (text, score))
        if len(alternatives) == n_best:
            break
    origins = {
        "memory" if each.remembered else "model" for each in best if each.remembered or each.length
    }
    origin = "mixed" if len(origins) > 1 else next(iter(origins), "source")
    return Result(list(alternatives.values()), warnings, origin, repairs, _confidence(best))


def _confidence(parts: Sequence[Candidate]) -> float | None:
    """Return the mean over the parts that the model translated, weighted by their lengths."""
    known = [(each.confidence, each.length or 1) for each in parts if each.confidence is not None]
    return fmean(*zip(*known, strict=True)) if known else None


def _combinations(parts: Sequence[list[Candidate]]) -> Iterator[list[Candidate]]:
    """Yield every part's best candidate; then the same with one part's runner-up, and so on."""
    best = [candidates[0] for candidates in parts]
    yield best
    for rank in range(1, max(map(len, parts), default=0)):
        for index, candidates in enumerate(parts):
            if rank < len(candidates):
                yield [*best[:index], candidates[rank], *best[index + 1 :]]


def _joined(segments: Segments, choice: list[Candidate], fragment: bool) -> Marked:
    sources, texts = segments.parts, [segments.gaps[0]]
    for index, (source, candidate) in enumerate(zip(sources, choice, strict=True)):
        text, gap, last = candidate.text, segments.gaps[index + 1], index + 1 == len(sources)
        if candidate.length and (fragment or not last):
            text = _without_added_stop(source, text)
        if not last:
            was_close = joins_closely(
                _without_outer_spans(source), _without_outer_spans(sources[index + 1])
            )
            is_close = joins_closely(
                _without_outer_spans(text), _without_outer_spans(choice[index + 1].text)
            )
            gap = gap if was_close == is_close else _respaced(gap, is_close)
        texts += [text, gap]
    return joined(texts)


def _without_added_stop(source: Marked, text: Marked) -> Marked:
    """Return `text` without a final full stop that its source does not have.

    A model that was trained only on whole sentences ends everything with one.
    """
    ending, stop = _OPEN_ENDED.search(source.text), _FULL_STOP.search(text.text)
    if not (ending and stop) or source.visible()[0][-1] != ending[0]:
        return text
    kept = ending[0] if ending[0] in ",;:" and stop[0] == "." else ""
    return replace(text, text=text.text[:-1] + kept)


def _without_outer_spans(text: Marked) -> str:
    return text.text.strip(HOLE)


def _respaced(gap: Marked, close: bool) -> Marked:
    """Return the gap between two sentences with its spaces removed if `close`, else with a space.

    This is for a target script that spaces its sentences differently from the source's.
    """
    if any(span.role is Role.BREAK for span in gap.spans):
        return gap
    if close:
        return gap if gap.text.strip(" " + HOLE) else replace(gap, text=gap.text.replace(" ", ""))
    if " " in gap.text:
        return gap
    closing = next((i for i, span in enumerate(gap.spans) if span.role is Role.OPEN), None)
    at = len(gap.text) if closing is None else gap.holes()[closing]
    return replace(gap, text=f"{gap.text[:at]} {gap.text[at:]}")
