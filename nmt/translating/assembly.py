"""Join the translations of a line's sentences into a `Translation` of the line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import regex

from nmt.spans.codes import open_codes
from nmt.spans.marked import FOREIGN, HOLE, Marked, Role, joined
from nmt.spans.segments import NO_GAPS, Segments
from nmt.text.faults import Fault, FaultKind
from nmt.text.scripts import has_letters, joins_closely
from nmt.translating.results import Alternative, SentencePair, Translation

_OPEN_ENDED = regex.compile(rf"(?r)[\w{HOLE},;:，；：、]$")
_FULL_STOP = regex.compile(r"(?r)(?<![.。])[.。]$")
_REPAIRS = {
    FaultKind.TOO_SHORT: "the first translation was too short, so it was made in parts",
    FaultKind.CHANGED: "what the model changed or left out was copied",
    FaultKind.UNWRITABLE: "the model cannot write a capital here, so it chose among small letters",
}

Ranked = list[SentencePair]  # one sentence's translations, best first


def assemble(
    line: str, text: Marked, segments: Segments, parts: list[Ranked], n_best: int, fragment: bool
) -> Translation:
    """Return the translation of `line`, which was marked as `text` and cut into `segments`.

    A `fragment`, such as a heading or a button's label, may end with no full stop.
    """
    parts, ranked = _join_line(text, segments, parts, n_best, fragment)
    best = ranked[0]
    is_copy = _is_copy(text, best)
    alternatives = [Alternative(line if is_copy else e.target.render(), e.score) for e in ranked]
    return Translation(
        line,
        alternatives[0].translation,
        alternatives[0].score,
        [fault.describe() for fault in best.faults],
        alternatives,
        best.origin,
        [fault.describe(_REPAIRS) for fault in best.repaired],
        best.confidence and round(best.confidence, 3),
        examples=[*best.examples],
        sentences=tuple([part[0] for part in parts]),
        segments=segments,
        faults=best.faults,
        marked=best.target,
    )


def assemble_string(
    line: str, text: Marked, segments: Segments, parts: list[Ranked], n_best: int, fragment: bool
) -> str:
    """Return only the `translation` of what `assemble` returns."""
    _, ranked = _join_line(text, segments, parts, n_best, fragment)
    return line if _is_copy(text, ranked[0]) else ranked[0].target.render()


def _join_line(
    text: Marked, segments: Segments, parts: list[Ranked], n_best: int, fragment: bool
) -> tuple[list[Ranked], Ranked]:
    """Return the parts as they were joined, and the translations of the whole line."""
    if segments.gaps == NO_GAPS and n_best == 1 and parts[0][0].length and not fragment:
        (ranked,) = parts  # the fast path: most lines are a single sentence
    else:
        parts = remove_added_stops(segments, parts, fragment)
        ranked = _join(text, segments, parts, n_best)
    if ranked[0].target.spans:
        # A text that came back unchanged is the very text that was read, and so keeps its bytes.
        source = text.render()
        ranked = [
            each._replace(target=open_codes(each.target, as_spans=each.target.render() != source))
            for each in ranked
        ]
    if syntax := text.syntax:
        ranked = [each._replace(target=syntax.escaped(each.target)) for each in ranked]
    return parts, ranked


def _is_copy(text: Marked, pair: SentencePair) -> bool:
    """A line that is only copied keeps its exact spaces and control characters."""
    return pair.origin == "source" and pair.target == text


def join_pieces(sentence: Marked, cut: Segments, pieces: list[Ranked], n_best: int) -> Ranked:
    """Return the translations of a sentence that came out too short, from those of its pieces."""
    ranked = _join(sentence, cut, remove_added_stops(cut, pieces, fragment=False), n_best)
    length = ranked[0].length  # the weight of every alternative, in the score of its line
    return [
        each._replace(
            origin="model" if length else each.origin,
            log_probability=(each.score or 0) * length,
            length=length,
            repaired=(Fault(FaultKind.TOO_SHORT), *each.repaired),
        )
        for each in ranked
    ]


def _join(source: Marked, segments: Segments, parts: list[Ranked], n_best: int) -> Ranked:
    """Return up to `n_best` distinct translations of the whole, with the faults of the best."""
    best = [part[0] for part in parts]
    faults = tuple(dict.fromkeys(fault for each in best for fault in each.faults))
    repaired = tuple(dict.fromkeys(fault for each in best for fault in each.repaired))
    if segments.overlong and len(parts) > 1:
        repaired = Fault(FaultKind.OVERLONG, str(len(parts))), *repaired
    if any(s.name == FOREIGN and has_letters(s.text) for gap in segments.gaps for s in gap.spans):
        faults += (Fault(FaultKind.FOREIGN),)
    origins = {each.origin for each in best} - {"source"}
    origin = "mixed" if len(origins) > 1 else next(iter(origins), "source")
    sure = _confidence(best)
    examples = tuple({match.source: match for each in best for match in each.examples}.values())
    distinct: dict[str, SentencePair] = {}
    for choice in _combinations(parts):
        target = _fill_gaps(segments, [each.target for each in choice])
        total = sum(each.log_probability for each in choice)
        length = sum(each.length for each in choice)
        found = SentencePair(
            source, target, origin, total, length, faults, repaired, sure, examples
        )
        distinct.setdefault(target.render(), found)
        if len(distinct) == n_best:
            break
    return list(distinct.values())


def _confidence(parts: Sequence[SentencePair]) -> float | None:
    """Return the mean over the parts that the model translated, weighted by their lengths."""
    known = [(each.confidence, each.length or 1) for each in parts if each.confidence is not None]
    return fmean(*zip(*known, strict=True)) if known else None


def _combinations(parts: list[Ranked]) -> Iterator[list[SentencePair]]:
    """Yield every part's best translation; then the same with one part's runner-up, and so on."""
    best = [part[0] for part in parts]
    yield best
    for rank in range(1, max(map(len, parts), default=0)):
        for index, part in enumerate(parts):
            if rank < len(part):
                yield [*best[:index], part[rank], *best[index + 1 :]]


def _fill_gaps(segments: Segments, targets: list[Marked]) -> Marked:
    texts = [segments.gaps[0]]
    for index, (target, gap) in enumerate(zip(targets, segments.gaps[1:], strict=True)):
        if index + 1 < len(targets):
            is_close = _meets_next_closely(targets, index)
            if is_close != _meets_next_closely(segments.parts, index):
                gap = _respace_gap(gap, is_close)
        texts += [target, gap]
    return joined(texts)


def _meets_next_closely(texts: list[Marked], index: int) -> bool:
    return joins_closely(texts[index].text.strip(HOLE), texts[index + 1].text.strip(HOLE))


def remove_added_stops(segments: Segments, parts: list[Ranked], fragment: bool) -> list[Ranked]:
    """Remove each final full stop that its source lacks; from the last part, only in a `fragment`.

    A model that was trained only on whole sentences ends everything with one.
    """
    count = len(parts) if fragment else len(parts) - 1
    pairs = zip(segments.parts[:count], parts, strict=False)
    trimmed = [[_remove_added_stop(source, each) for each in part] for source, part in pairs]
    return trimmed + parts[count:]


def _remove_added_stop(source: Marked, pair: SentencePair) -> SentencePair:
    ending, stop = _OPEN_ENDED.search(source.text), _FULL_STOP.search(pair.target.text)
    if not (pair.length and ending and stop) or source.visible()[0][-1] != ending[0]:
        return pair
    kept = ending[0] if ending[0] in ",;:" and stop[0] == "." else ""
    return pair._replace(target=replace(pair.target, text=pair.target.text[:-1] + kept))


def _respace_gap(gap: Marked, close: bool) -> Marked:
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
