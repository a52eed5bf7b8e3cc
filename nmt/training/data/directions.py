"""Give each direction of a run its pairs and its dev set."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from nmt.errors import UsageError, counted
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Direction
from nmt.text.normalisation import normalise_source, normalise_spaces, tidy
from nmt.tokenization.tags import TAG, tag_of
from nmt.training.data.base_text import BaseDirection, BaseText, Sentences
from nmt.training.data.cleaning import Corpus
from nmt.training.data.inputs import LanguagesAndDev
from nmt.training.data.languages import is_same, reverse_of
from nmt.training.plan.options import TrainingOptions

log = logging.getLogger(__name__)

FEWEST_DEV = 30  # sentences, by which fine-tuning may choose its weights


@dataclass
class DirectionCorpus:
    """A direction's pairs come from corpora that are read forwards, or backwards.

    An *inherited* direction has none. It is the base model's, and is only rehearsed.
    """

    source: str | None
    target: str | None
    forwards: list[Corpus] = field(default_factory=list)
    backwards: list[Corpus] = field(default_factory=list)
    dev: list[Pair] = field(default_factory=list)
    trains_on_dev: bool = False
    base: BaseDirection | None = None  # what the base model has of this direction

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)

    @property
    def corpora(self) -> list[Corpus]:
        return [*self.forwards, *self.backwards]

    @property
    def bytes_per_side(self) -> float:
        return sum(corpus.bytes_per_side for corpus in self.corpora)

    @property
    def has_base_dev(self) -> bool:
        """Whether its dev set is the base's, or a part of that."""
        sources = Sentences(source for source, _ in self.base.dev) if self.base else ()
        return bool(self.dev) and all(source in sources for source, _ in self.dev)

    @property
    def base_dev(self) -> list[Pair]:
        """The base's dev set, if that is scored beside one of the run's own."""
        own = Sentences(source for source, _ in self.dev)
        others = [pair for pair in self.base.dev if pair[0] not in own] if self.base else []
        return others if len(others) >= FEWEST_DEV else []

    def __len__(self) -> int:
        return sum(map(len, self.corpora))

    def __iter__(self) -> Iterator[Pair]:
        turned = ((target, source) for source, target in chain(*self.backwards))
        return map(normalise_source_spaces, chain(*self.forwards, turned))

    def reversed(self) -> "DirectionCorpus":
        reverse = reverse_of(self.direction)
        dev = reversed_dev(self.dev)
        return DirectionCorpus(
            reverse.source, reverse.target, self.backwards, self.forwards, dev, self.trains_on_dev
        )


def reversed_dev(dev: Iterable[Pair]) -> list[Pair]:
    """A reference is kept as it was written, and a source is normalised."""
    return [(tidy(normalise_source(target)), source) for source, target in dev]


def normalise_source_spaces(pair: Pair) -> Pair:
    """A target keeps its no-break spaces, and the same text may serve as a source and a target."""
    source = normalise_spaces(pair[0])
    return pair if source is pair[0] else (tidy(source), pair[1])


def directions_of(
    corpora: Sequence[Corpus],
    read: Sequence[LanguagesAndDev],
    options: TrainingOptions,
    base: BaseText | None,
) -> list[DirectionCorpus]:
    """Set the dev sets apart, and return the directions: given, reversed, and then inherited."""
    directions = [
        DirectionCorpus(each.source, each.target, [corpus], dev=each.dev)
        for corpus, each in zip(corpora, read, strict=True)
    ]
    if base:
        for corpus in corpora:
            _exclude_base_dev(corpus, base)
    for each in directions:
        _separate_dev(each, options, base)
    if len(directions) > 1 or options.both_ways:
        _require_names(directions)
    for own in directions:
        others = (pair for other in directions if other is not own for pair in other.dev)
        own.forwards[0].exclude_sentences([tidy(side) for pair in others for side in pair])
    if options.both_ways:
        _add_reverses(directions)
    if base:
        _inherit(directions, base, options)
    return directions


def _add_reverses(directions: list[DirectionCorpus]) -> None:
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


def _require_names(directions: Sequence[DirectionCorpus]) -> None:
    for each in directions:
        if not all(code and TAG.fullmatch(tag_of(code)) for code in (each.source, each.target)):
            raise UsageError(
                "A model of several directions needs its languages' codes, and one direction here "
                f"is {each.direction}. Give --from and --to, or name the files as in train.en."
            )


def _separate_dev(text: DirectionCorpus, options: TrainingOptions, base: BaseText | None) -> None:
    """Settle the dev set: the one given, pairs held out, the base's, or else training pairs."""
    (corpus,) = text.forwards
    if text.dev:
        normalised = [(source, tidy(target)) for source, target in text.dev]
        text.trains_on_dev = not corpus.exclude(normalised, str(options.dev))
    if base:
        _complete_dev(text, base)
    elif not text.dev:
        text.dev = corpus.hold_out()
    if not text.dev:
        log.warning("Too few new pairs to hold out a dev set: dev scores are on training pairs.")
        text.dev, text.trains_on_dev = corpus.sample(50_000, seed=0), True


def _complete_dev(text: DirectionCorpus, base: BaseText) -> None:
    """Give fine-tuning a dev set that is large enough, and that the base was not trained on."""
    (corpus,), seen = text.forwards, base.trained_on(text.direction)

    def is_seen(pair: Pair) -> bool:
        return bool(seen) and seen.share_one_with(base.present(pair))

    if count := sum(map(is_seen, text.dev)):
        log.warning(
            f"The base model was trained on {counted(count, 'dev line')}, which flatter it."
        )
        text.trains_on_dev |= count > len(text.dev) / 2
    same, is_given = base.matching(text.direction), bool(text.dev)
    if len(text.dev) >= FEWEST_DEV or text.trains_on_dev:
        return
    known = corpus.where(is_seen)
    text.dev = [*text.dev, *corpus.hold_out(known, FEWEST_DEV)]
    # A corpus that has grown is not another domain, so the old dev set counts as much as the new.
    has_grown = same and not is_given and known.sum() > len(same.pairs) / 2
    if same and (has_grown or not text.dev):
        text.dev = [*same.dev, *text.dev]
    elif not text.dev and (reverse := base.matching(reverse_of(text.direction))):
        text.dev = reversed_dev(reverse.dev)


def _exclude_base_dev(corpus: Corpus, base: BaseText) -> None:
    dev = Sentences(side for each in base.directions for pair in each.dev for side in pair)
    if not dev:
        return
    sharing = corpus.where(lambda pair: dev.share_one_with(base.present(pair)))
    if sharing.sum() < len(corpus):
        corpus.drop("in the base model's dev set", sharing)
        return
    log.warning(f"{corpus.name} is all from the base model's dev set, so that loses these pairs.")
    taught = Sentences(side for pair in corpus for side in base.present(pair))
    for each in base.directions:
        each.dev = [pair for pair in each.dev if not taught.share_one_with(pair)]


def _inherit(directions: list[DirectionCorpus], base: BaseText, options: TrainingOptions) -> None:
    """Give each direction what the base has of it, and add those that only the base has."""
    left = [*base.directions]
    for text in directions:
        if (same := base.matching(text.direction)) and any(same is each for each in left):
            text.base, left = same, [each for each in left if each is not same]
    for each in left:
        source, target = each.direction.source, each.direction.target
        if options.keeps_base and source and target:
            directions.append(DirectionCorpus(source, target, base=each, dev=each.dev))
        else:
            reason = "with rehearsal=0" if source and target else "since its languages are unnamed"
            log.warning(f"The base model's {each.direction} is not kept, {reason}.")
    if len(directions) > 1:
        _require_names(directions)
