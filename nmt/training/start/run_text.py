"""Read and clean a new run's corpus, and say what was found in it."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nmt.checking.suspects import affordable_sample, count_wrong_pairs
from nmt.formats.corpora.pairs import Pair
from nmt.text.normalisation import tidy
from nmt.training.data.cleaning import Corpus
from nmt.training.data.dictionaries import Dictionary
from nmt.training.data.directions import DirectionCorpus, directions_of, normalise_source_spaces
from nmt.training.data.inputs import LoadedText, TrainingInputs
from nmt.training.data.languages import has_reverse
from nmt.training.plan.workload import Workload
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.start.mono_text import Mono

_CHECKING_SHARE = 0.004  # of the run's time, for counting wrong pairs


class RunText:
    """All the text that a run trains on, and that its vocabulary must therefore serve."""

    def __init__(
        self, directions: list[DirectionCorpus], mono: Mono, dictionaries: list[Dictionary]
    ) -> None:
        self.directions, self.mono = directions, mono
        given = [each.direction for each in directions]
        # These are learned only in order to back-translate.
        self.reverses = {
            index: directions[index].reversed()
            for index in mono
            if not has_reverse(given, given[index])
        }
        self.every_direction = [*directions, *self.reverses.values()]
        self.entries = [_entries_for(each, dictionaries) for each in directions]


def _entries_for(text: DirectionCorpus, dictionaries: list[Dictionary]) -> list[Pair]:
    """Return the direction's entries, but for any that would give a dev sentence away."""
    dev = {tidy(side) for pair in text.dev for side in pair}
    found = (pair for each in dictionaries for pair in each.entries_for(text.direction))
    return [*dict.fromkeys(map(normalise_source_spaces, filter(dev.isdisjoint, found)))]


@contextmanager
def read_corpus(
    inputs: TrainingInputs, folder: RunFolder
) -> Iterator[tuple[LoadedText, list[DirectionCorpus]]]:
    """Until the block ends, the pairs lie in temporary files."""
    options = inputs.options
    with ExitStack() as spools:
        corpora: defaultdict[int, Corpus] = defaultdict(
            lambda: Corpus(spools.enter_context(tempfile.TemporaryFile(dir=folder.run)))
        )
        loaded = inputs.read(lambda index, pairs: corpora[index].add(pairs))
        read = loaded.corpora
        for index, each in enumerate(read):
            name = f"{each.source} to {each.target}" if len(read) > 1 else str(options.corpus)
            corpora[index].clean(name)
        yield loaded, directions_of([corpora[index] for index in range(len(read))], read, options)


def report_text(inputs: TrainingInputs, text: RunText, kept: list[int], work: Workload) -> None:
    """`kept` has the number of each direction's pairs that were not too long."""
    for direction, pairs in zip(text.directions, kept, strict=True):
        messages.corpus(direction, pairs, inputs.max_length, inputs.options.seed)
    corpora = [corpus for each in text.directions for corpus in each.forwards]
    seconds = _CHECKING_SHARE * work.seconds / len(corpora)
    wrong = checked = 0
    for corpus in corpora:
        pair_bytes = corpus.bytes_per_side / len(corpus)
        sample = corpus.sample(affordable_sample(pair_bytes, seconds) * pair_bytes, seed=0)
        wrong += round(count_wrong_pairs(sample) * len(corpus) / len(sample))
        checked += len(sample)
    messages.wrong_pairs(wrong, checked, sum(map(len, corpora)), inputs.options)
    for direction, entries in zip(text.directions, text.entries, strict=True):
        if entries:
            messages.dictionary(entries, direction.direction)
    for index, sentences in text.mono.items():
        messages.monolingual(len(sentences), text.directions[index].target)
