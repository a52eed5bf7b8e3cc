"""Read and clean a new run's corpus, and say what was found in it."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nmt.checking.suspects import count_suspects
from nmt.formats.corpora.pairs import Pair
from nmt.text.languages import code_of, same_language
from nmt.text.normalisation import tidy
from nmt.training.data.base_text import BaseText
from nmt.training.data.cleaning import Corpus
from nmt.training.data.dictionaries import Dictionary
from nmt.training.data.directions import DirectionCorpus, directions_of, normalise_source_spaces
from nmt.training.data.inputs import LoadedText, TrainingInputs
from nmt.training.data.languages import has_reverse
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.workload import Workload
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.start.mono_text import Mono
from nmt.training.start.spellings import settle_spellings

_CHECKING_SHARE = 0.02  # of a budget of time, that counting wrong pairs may take


class RunText:
    """All the text that a run trains on, and that its vocabulary must therefore serve."""

    def __init__(
        self,
        directions: list[DirectionCorpus],
        mono: Mono,
        dictionaries: list[Dictionary],
        inherited: list[DirectionCorpus],
    ) -> None:
        self.directions, self.mono = directions, mono  # those that the corpus has
        self.of_model = [*directions, *inherited]
        given = [each.direction for each in directions]
        # These are learned only in order to back-translate.
        self.reverses = {
            index: directions[index].reversed()
            for index in mono
            if not has_reverse(given, given[index])
        }
        self.every_direction = [*self.of_model, *self.reverses.values()]
        self.entries = [_entries_for(each, dictionaries) for each in self.of_model]


def _entries_for(text: DirectionCorpus, dictionaries: list[Dictionary]) -> list[Pair]:
    """Return the direction's entries, but for any that would give a dev sentence away."""
    dev = {tidy(side) for pair in (*text.dev, *text.base_dev) for side in pair}
    found = [pair for each in dictionaries for pair in each.entries_for(text.direction)]
    found += text.base.entries if text.base else []
    return [*dict.fromkeys(map(normalise_source_spaces, filter(dev.isdisjoint, found)))]


@contextmanager
def read_corpus(
    inputs: TrainingInputs, folder: RunFolder, base: BaseText | None
) -> Iterator[tuple[LoadedText, list[DirectionCorpus]]]:
    """Until the block ends, the pairs lie in temporary files."""
    options = inputs.options
    with ExitStack() as spools:

        def new_corpus() -> Corpus:
            return Corpus(spools.enter_context(tempfile.TemporaryFile(dir=folder.run)))

        corpora = defaultdict[int, Corpus](new_corpus)
        loaded = inputs.read(lambda index, pairs: corpora[index].add(pairs))
        spellings = settle_spellings(corpora, loaded, inputs.base, base)
        loaded = spellings.respell_text(loaded, base, options.both_ways)
        read = loaded.corpora
        for index, each in enumerate(read):
            name = f"{each.source} to {each.target}" if len(read) > 1 else str(options.corpus)
            corpora[index] = spellings.respell_corpus(corpora[index], each, new_corpus)
            corpora[index].clean(name)
        yield (
            loaded,
            directions_of([corpora[index] for index in range(len(read))], read, options, base),
        )


def report_text(
    inputs: TrainingInputs, loaded: LoadedText, text: RunText, kept: list[int], work: Workload
) -> None:
    """`kept` has the number of each direction's pairs that were not too long."""
    for direction, pairs in zip(text.directions, kept, strict=False):
        messages.corpus(direction, pairs, inputs.max_length)
    _report_wrong_pairs(inputs.options, loaded, text, work)
    for direction, entries in zip(text.of_model, text.entries, strict=True):
        if entries:
            messages.dictionary(entries, direction.direction)
    for index, sentences in text.mono.items():
        messages.monolingual(len(sentences), text.directions[index].target)


def _report_wrong_pairs(
    options: TrainingOptions, loaded: LoadedText, text: RunText, work: Workload
) -> None:
    """Give the count that `nmt check` would, or else none."""
    given = [each for each in text.directions if each.forwards]
    seconds = math.inf
    if work.budget.unit == "seconds":
        seconds = _CHECKING_SHARE * work.budget.amount / len(given)
    targets: list[str | None] = [*options.target_languages]
    for target in targets or [None]:
        # `check` reads one --to at a time.
        ways = [
            each
            for each in given
            if len(targets) < 2 or same_language(str(each.target), str(code_of(target)))
        ]
        counts = [
            None
            if loaded.has_messages  # which `check` holds to a delivery's stricter rules
            else count_suspects(each.forwards[0].as_given, (each.source, each.target), seconds)
            for each in ways
        ]
        total = sum(each.forwards[0].total for each in ways)
        messages.wrong_pairs(counts, total, options.check_arguments(target))
