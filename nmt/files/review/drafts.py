"""Cut a translation into a review's drafts, and put one together again from them."""

from collections.abc import Iterator, Sequence

from nmt.files.options import UNSURE_SCORE
from nmt.files.review.spots import sentence_spots
from nmt.formats.reviews.rows import REVIEWER, Draft, Spot
from nmt.spans.marked import NOTHING, Marked
from nmt.spans.segments import Segments
from nmt.translating.pipeline import Pipeline
from nmt.translating.results import SentencePair, Translation

_LOW_CONFIDENCE, _HIGH_CONFIDENCE = 0.45, 0.7


def drafts_of(
    result: Translation, spot: Spot, file: str, place: str, is_rejected: bool, pipeline: Pipeline
) -> Iterator[Draft]:
    assert result.segments, "the pipeline gives every translation its segments"
    parts, gaps, config = result.segments.parts, result.segments.gaps, pipeline.config
    spots = sentence_spots(parts, spot)
    for index, (source, pair) in enumerate(zip(parts, result.sentences, strict=True)):
        memory = pipeline.memory if pair.origin == "model" or pair.repaired else None
        matches = memory.matches(source.revert_terms()) if memory else []
        is_last = index + 1 == len(parts)
        yield Draft(
            file,
            place,
            (config.source_language, config.target_language),
            spot,
            spots[index],
            (index, len(parts)),
            source.without_syntax(),
            pair.target.without_syntax(),
            pair.origin,
            1 if is_rejected else priority_of(pair),
            (gaps[index].without_syntax(), gaps[-1].without_syntax() if is_last else NOTHING),
            (pair.log_probability, pair.length),
            pair.confidence,
            tuple((fault.kind.name, fault.detail) for fault in pair.faults),
            is_rejected,
            next(iter(matches), None),
            tuple(result.matches) if is_last else (),
        )


def priority_of(pair: SentencePair) -> int:
    """Return 1 for what is likely to be wrong, 3 for what is likely to be right, and else 2."""
    if pair.faults:
        return 1
    if pair.origin in ("memory", REVIEWER):
        return 2 if pair.repaired else 3
    if pair.confidence is None:
        return 1 if (pair.score or 0) < UNSURE_SCORE else 2
    if pair.confidence < _LOW_CONFIDENCE:
        return 1
    # A memory's votes raise the confidence, also where they mislead.
    return 2 if pair.confidence < _HIGH_CONFIDENCE or pair.examples else 3


def segments_of(drafts: Sequence[Draft]) -> Segments:
    """`drafts` has all the sentences of one text, in order."""
    gaps = [*(draft.gaps[0] for draft in drafts), drafts[-1].gaps[1]]
    return Segments([draft.source for draft in drafts], gaps, overlong=False)


def pair_of(draft: Draft, source: Marked, target: Marked) -> SentencePair:
    faults = draft.known_faults()
    return SentencePair(
        source, target, draft.origin, *draft.likelihood, faults, (), draft.confidence
    )
