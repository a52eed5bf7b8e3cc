"""Write a new run's tokenised pairs, dev sets and monolingual text into its folder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Decoding, Direction, ModelConfig
from nmt.text.lengths import length_in_letters
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.directions import normalise_source_spaces
from nmt.training.data.inputs import TrainingInputs
from nmt.training.plan.workload import Workload
from nmt.training.run.folder import CORPUS, DICTIONARY, REVERSE, RunFolder
from nmt.training.run.state import set_decodings
from nmt.training.start.general_text import choose_general_text
from nmt.training.start.origins import Origin
from nmt.training.start.run_text import RunText


def write_datasets(
    inputs: TrainingInputs, folder: RunFolder, origin: Origin, text: RunText, work: Workload
) -> tuple[ModelConfig, list[int], float]:
    """Return the config with decoding that suits the corpus, and what was written.

    That is each direction's number of pairs, and the general sentences added for each pair.
    """
    config = origin.config
    _require_distinct_targets(folder, config)
    rehearsed, measured = choose_general_text(inputs.base, origin, work, len(text.directions[0]))
    if measured:
        folder.write_general(measured)

    def tokenise(
        kind: str, index: int, way: Direction, pairs: Iterable[Pair], added: Sequence[Pair] = ()
    ) -> int:
        """Return how many of `pairs` were short enough."""
        shown = inputs.timed(chain(map(origin.present, pairs), added))
        tokenizer = folder.read_tokenizer(config, way)
        written = write_dataset(folder.path_of(kind, index), shown, tokenizer, inputs.max_length)
        if written <= len(added):
            name = "--dictionary" if kind == DICTIONARY else inputs.options.corpus
            raise NmtError(
                f"{name}: every pair is longer than the limit of "
                f"{inputs.max_length} tokens. Split the text into sentences, or raise the limit "
                "with --set max_length=N."
            )
        return written - len(added)

    kept, decodings = [], []
    for index, corpus in enumerate(text.directions):
        direction = config.each_direction[index]
        kept.append(tokenise(CORPUS, index, direction, corpus, rehearsed if index == 0 else ()))
        dev = [origin.present(normalise_source_spaces(pair)) for pair in corpus.dev]
        folder.write_dev(dev, index)
        dataset = folder.read_dataset(config.architecture, CORPUS, index)
        decodings.append(_fit_decoding(direction.decoding, dataset, corpus.dev, inputs))
    for index, entries in enumerate(text.entries):
        if entries:
            tokenise(DICTIONARY, index, config.each_direction[index], entries)
    for index, reverse in text.reverses.items():
        tokenise(REVERSE, index, reverse.direction, reverse)
    for index, sentences in text.mono.items():
        folder.write_mono(sentences, index)
    return set_decodings(config, decodings), kept, round(len(rehearsed) / sum(kept), 2)


def _require_distinct_targets(folder: RunFolder, config: ModelConfig) -> None:
    """A pretrained model may have one tag for two varieties of a language."""
    targets: dict[tuple[int, ...], str | None] = {}
    for direction in config.directions:
        tokenizer = folder.read_tokenizer(config, direction)
        other = targets.setdefault((*tokenizer.prefix, *tokenizer.forced), direction.target)
        if other != direction.target:
            raise UsageError(
                f"The base model cannot tell {other} from {direction.target}. Train a model for "
                "each, or give one a private code, from qaa to qtz."
            )


def _fit_decoding(
    before: Decoding, dataset: Dataset, dev: list[Pair], inputs: TrainingInputs
) -> Decoding:
    """Return the decoding that the corpus's lengths call for."""
    lengths = dataset.lengths()
    sources, targets = lengths.sum(0).tolist()
    # A model leaves things out of sentences that are much longer than those it has seen.
    longest = max(before.max_source_length, int(1.25 * np.quantile(lengths[:, 0], 0.999)))
    ratio = round(targets / sources, 3)
    if inputs.method.uses_adapters:  # it still translates other text, which may need that room
        ratio = max(ratio, before.length_ratio)
    letters = [sum(map(length_in_letters, side)) for side in zip(*dev, strict=True)]
    return replace(
        before,
        max_source_length=inputs.base.limit_length(longest) if inputs.base else longest,
        length_ratio=ratio,
        letter_ratio=min(max(round(letters[1] / max(letters[0], 1), 3), 0.01), 100),
    )
