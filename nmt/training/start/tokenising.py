"""Write a new run's tokenised pairs, dev sets and monolingual text into its folder."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Decoding, Direction, ModelConfig
from nmt.text.lengths import length_in_letters
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.directions import DirectionCorpus, normalise_source_spaces
from nmt.training.data.inputs import TrainingInputs
from nmt.training.run.folder import CORPUS, REHEARSED, REVERSE, RunFolder
from nmt.training.run.state import set_decodings
from nmt.training.start.origins import Origin
from nmt.training.start.rehearsal import Rehearsal, is_few
from nmt.training.start.run_text import RunText


def write_datasets(
    inputs: TrainingInputs,
    folder: RunFolder,
    origin: Origin,
    text: RunText,
    rehearsals: list[Rehearsal],
) -> tuple[ModelConfig, list[int]]:
    """Return the config with decoding that suits the corpus, and each direction's pairs."""
    config = origin.config
    _require_distinct_targets(folder, config)

    def write(kind: str, index: int, way: Direction, shown: Iterable[Pair]) -> int:
        """Return how many of the pairs were short enough."""
        stem, tokenizer = folder.path_of(kind, index), folder.read_tokenizer(config, way)
        if written := write_dataset(stem, inputs.timed(shown), tokenizer, inputs.max_length):
            return written
        name = "The base model's text" if kind == REHEARSED else inputs.options.corpus
        raise NmtError(
            f"{name}: every pair is longer than the limit of "
            f"{inputs.max_length} tokens. Split the text into sentences, or raise the limit "
            "with --set max_length=N."
        )

    kept, decodings = [], []
    for index, (corpus, rehearsal) in enumerate(zip(text.of_model, rehearsals, strict=True)):
        way = config.each_direction[index]
        kept.append(write(CORPUS, index, way, map(origin.present, corpus)) if len(corpus) else 0)
        if entries := text.entries[index]:
            folder.write_dictionary(entries, index)
        if rehearsal.pairs:
            write(REHEARSED, index, way, rehearsal.pairs)
        _write_dev_sets(folder, index, corpus, rehearsal, origin)
        # A few pairs say less about lengths than the base's corpus did.
        if not len(corpus) or (origin.has_direction(way) and is_few([corpus])):
            decodings.append(way.decoding)
        else:
            dataset = folder.read_dataset(config.architecture, CORPUS, index)
            decodings.append(_fit_decoding(way.decoding, dataset, corpus.dev, inputs))
    for index, reverse in text.reverses.items():
        write(REVERSE, index, reverse.direction, map(origin.present, reverse))
    for index, sentences in text.mono.items():
        folder.write_mono(sentences, index)
    return set_decodings(config, decodings), kept


def _write_dev_sets(
    folder: RunFolder, index: int, corpus: DirectionCorpus, rehearsal: Rehearsal, origin: Origin
) -> None:
    """An inherited direction that has no dev set is scored against the base's translations."""
    dev = [origin.present(normalise_source_spaces(pair)) for pair in corpus.dev]
    folder.write_dev(dev or rehearsal.measured, index)
    if corpus.base_dev:
        folder.write_base_dev(corpus.base_dev, index)
    if dev and rehearsal.measured:
        folder.write_general(rehearsal.measured, index)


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
