"""Read and clean a new run's corpus, and say what was found in it."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from nmt.checking.suspects import affordable_sample, count_wrong_pairs
from nmt.errors import UsageError
from nmt.store.folder import ModelFolder
from nmt.training.data.cleaning import Corpus
from nmt.training.data.directions import DirectionCorpus, directions_of, has_reverse
from nmt.training.data.inputs import LanguagesAndDev, LoadedText, TrainingInputs
from nmt.training.plan.workload import Workload
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.start.mono_text import Mono

_CHECKING_SHARE = 0.004  # of the run's time, for counting wrong pairs


class RunText:
    """All the text that a run trains on, and that its vocabulary must therefore serve."""

    def __init__(self, directions: list[DirectionCorpus], mono: Mono) -> None:
        self.directions, self.mono = directions, mono
        given = [each.direction for each in directions]
        # These are learned only in order to back-translate.
        self.reverses = {
            index: directions[index].reversed()
            for index in mono
            if not has_reverse(given, given[index])
        }
        self.every_direction = [*directions, *self.reverses.values()]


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
        read = [_fill_in_languages(each, inputs.base) for each in loaded.corpora]
        for index, each in enumerate(read):
            name = f"{each.source} to {each.target}" if len(read) > 1 else str(options.corpus)
            corpora[index].clean(name)
        yield loaded, directions_of([corpora[index] for index in range(len(read))], read, options)


def _fill_in_languages(read: LanguagesAndDev, base: ModelFolder | None) -> LanguagesAndDev:
    """A side whose language is not named has the base model's, if the base has only one there."""
    if base is None:
        return read

    def language(named: str | None, known: list[str], option: str) -> str | None:
        if named or len(known) == 1:
            return named or known[0]
        if base.NEEDS_LANGUAGES:
            raise UsageError(f"The corpus does not name its languages. Give {option}.")
        return None

    source = language(read.source, base.config.source_languages, "--from")
    target = language(read.target, base.config.target_languages, "--to")
    return replace(read, source=source, target=target)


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
    for index, sentences in text.mono.items():
        messages.monolingual(len(sentences), text.directions[index].target)
