"""Give each direction of a run its pairs and its dev set."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from nmt.errors import UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Direction
from nmt.text.normalisation import normalise_spaces, normalise_target, tidy
from nmt.tokenization.tags import TAG, tag_of
from nmt.training.data.cleaning import Corpus
from nmt.training.data.inputs import LanguagesAndDev
from nmt.training.data.languages import is_same, reverse_of
from nmt.training.plan.options import TrainingOptions

log = logging.getLogger(__name__)


@dataclass
class DirectionCorpus:
    """A direction's pairs come from corpora that are read forwards, or backwards."""

    source: str | None
    target: str | None
    forwards: list[Corpus] = field(default_factory=list)
    backwards: list[Corpus] = field(default_factory=list)
    dev: list[Pair] = field(default_factory=list)
    trains_on_dev: bool = False

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)

    @property
    def corpora(self) -> list[Corpus]:
        return [*self.forwards, *self.backwards]

    @property
    def bytes_per_side(self) -> float:
        return sum(corpus.bytes_per_side for corpus in self.corpora)

    def __len__(self) -> int:
        return sum(map(len, self.corpora))

    def __iter__(self) -> Iterator[Pair]:
        turned = ((target, source) for source, target in chain(*self.backwards))
        return map(normalise_source_spaces, chain(*self.forwards, turned))

    def reversed(self) -> "DirectionCorpus":
        reverse = reverse_of(self.direction)
        dev = [(tidy(normalise_target(target)), source) for source, target in self.dev]
        return DirectionCorpus(
            reverse.source, reverse.target, self.backwards, self.forwards, dev, self.trains_on_dev
        )


def normalise_source_spaces(pair: Pair) -> Pair:
    """A target keeps its no-break spaces, and the same text may serve as a source and a target."""
    source = normalise_spaces(pair[0])
    return pair if source is pair[0] else (tidy(source), pair[1])


def directions_of(
    corpora: Sequence[Corpus], read: Sequence[LanguagesAndDev], options: TrainingOptions
) -> list[DirectionCorpus]:
    """Set the dev sets apart, and return the directions to train, those that were given first."""
    directions = [
        DirectionCorpus(
            each.source, each.target, [corpus], [], *_separate_dev(corpus, each, options)
        )
        for corpus, each in zip(corpora, read, strict=True)
    ]
    if len(directions) > 1 or options.both_ways:
        _require_names(directions)
    for own in directions:
        others = (pair for other in directions if other is not own for pair in other.dev)
        own.forwards[0].exclude_sentences([tidy(side) for pair in others for side in pair])
    if options.both_ways:
        if same := next((each for each in directions if each.source == each.target), None):
            raise UsageError(
                f"--both-ways needs two languages, and both sides here are {same.source}. Tell "
                f"them apart by a private code, as in --to {same.source}-x-plain."
            )
        for reverse in [each.reversed() for each in directions]:
            alike = (each for each in directions if is_same(each.direction, reverse.direction))
            if given := next(alike, None):
                given.backwards = reverse.backwards
            else:
                directions.append(reverse)
    return directions


def _require_names(directions: Sequence[DirectionCorpus]) -> None:
    for each in directions:
        if not all(code and TAG.fullmatch(tag_of(code)) for code in (each.source, each.target)):
            raise UsageError(
                "A model of several directions needs its languages' codes, and one direction here "
                f"is {each.direction}. Give --from and --to, or name the files as in train.en."
            )


def _separate_dev(
    corpus: Corpus, read: LanguagesAndDev, options: TrainingOptions
) -> tuple[list[Pair], bool]:
    """Return the dev set, given or held out, and whether its sentences stay in the corpus."""
    if read.dev:
        normalised = [(source, tidy(target)) for source, target in read.dev]
        return read.dev, not corpus.exclude(normalised, str(options.dev))
    if dev := corpus.hold_out(options.seed):
        return dev, False
    log.warning("Too few distinct pairs to hold out a dev set: dev scores are on training pairs.")
    return corpus.sample(50_000, options.seed), True
