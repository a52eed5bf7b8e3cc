"""Begin a run: clean and tokenise the corpus, and choose the model and the plan."""

import logging
import tempfile
from dataclasses import replace

import numpy as np

from nmt.errors import NmtError, explained
from nmt.formats.corpora.pairs import Pair
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.store.config import Decoding, ModelConfig, TokenizerFiles
from nmt.store.tokenizer_files import write_tokenizer
from nmt.text.languages import same_language
from nmt.text.normalisation import tidy
from nmt.tokenization.joint import JointTokenizer, learn_vocabulary
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training import messages
from nmt.training.data.cleaning import Corpus
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.inputs import TextRead, TrainingInputs
from nmt.training.fine_tuning import with_grown_vocabulary, write_base_layers
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import (
    BYTES_PER_TOKEN,
    Machine,
    Workload,
    choose_architecture,
    choose_plan,
    default_budget,
)
from nmt.training.plan.settings import Plan
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import Best, DevHistory, RunState, Schedule

log = logging.getLogger(__name__)

_SAMPLE_BYTES_PER_PIECE = 500  # on each side, for learning the vocabulary


def start(
    inputs: TrainingInputs, folder: RunFolder, machine: Machine
) -> tuple[RunState, Transformer]:
    """Write the tokenizer, the dev set and the tokenised corpus. Return what to save first."""
    options = inputs.options
    base = inputs.base.load() if inputs.base else None
    with (
        explained(f"write to {folder.run}", "Free some disk space."),
        tempfile.TemporaryFile(dir=folder.run) as spool,
    ):
        corpus, text = inputs.read(lambda pairs: Corpus(pairs, spool, str(options.corpus)))
        dev = _separate_dev(corpus, text.dev, options)
        tokens = corpus.bytes_per_side / BYTES_PER_TOKEN
        budget = options.budget or default_budget(tokens)
        if base:
            base = with_grown_vocabulary(base, corpus, text.target_language)
            architecture, tokenizer = base.config.architecture, base.tokenizer
        else:
            estimate = Workload(len(corpus), tokens, budget, machine)
            architecture = choose_architecture(estimate, options.size, options.overrides)
            tokenizer = inputs.tokenizer or _learn(corpus, architecture.vocabulary, options.seed)
            architecture = replace(architecture, vocabulary=tokenizer.size)
        dataset = _tokenise(corpus, tokenizer, architecture, inputs, folder)
        languages = _languages(text, base.config if base else None)
        messages.corpus(corpus, len(dataset), len(dev), languages, options.seed)
    folder.write_dev(dev)
    names = base.config.tokenizer if base else TokenizerFiles()
    write_tokenizer(folder.run, tokenizer, names)
    inputs.require_time()

    work = Workload(len(dataset), dataset.tokens_per_side, budget, machine)
    plan = choose_plan(work, architecture, options.overrides, fine_tuning=bool(base))
    decoding = _decoding(dataset, base.config.decoding if base else Decoding(max_source_length=32))
    config = ModelConfig(architecture, *languages, names, decoding)
    state = RunState(text.record, config, plan, Schedule(budget), pairs=len(dataset))
    if base:
        state = replace(state, base=base.config, history=DevHistory(Best(step=0)))
        write_base_layers(folder.base, base.model)
    messages.plan(state, work, options)
    return state, base.model if base else Transformer(architecture).initialise(options.seed)


def _separate_dev(corpus: Corpus, given: list[Pair], options: TrainingOptions) -> list[Pair]:
    """Return the dev set, given or held out, and remove its sentences from the corpus."""
    if given:
        corpus.exclude([(source, tidy(target)) for source, target in given], str(options.dev))
        return given
    if dev := corpus.hold_out(options.seed):
        return dev
    log.warning("Too few distinct pairs to hold out a dev set: dev scores are on training pairs.")
    return corpus.sample(50_000, options.seed)


def _learn(corpus: Corpus, size: int, seed: int) -> JointTokenizer:
    sample = corpus.sample(_SAMPLE_BYTES_PER_PIECE * max(size, 1000), seed)
    tokenizer = learn_vocabulary((side for pair in sample for side in pair), size)
    messages.vocabulary(size, tokenizer.size)
    return tokenizer


def _tokenise(
    corpus: Corpus,
    tokenizer: Tokenizer,
    shape: Architecture,
    inputs: TrainingInputs,
    folder: RunFolder,
) -> Dataset:
    limit = inputs.options.overrides.get("max_length", Plan.max_length)
    written = write_dataset(folder.run, inputs.timed(corpus), tokenizer, limit)
    if not written:
        raise NmtError(
            f"{corpus.name}: every pair is longer than the limit of {limit} tokens. Split the "
            "text into sentences, or raise the limit with --set max_length=N."
        )
    corpus.dropped[f"longer than {limit} tokens"] = len(corpus) - written
    return folder.read_dataset(shape)


def _languages(text: TextRead, base: ModelConfig | None) -> tuple[list[str], list[str]]:
    """Return the source and target languages that the corpus names, else the base model's."""
    source, target = text.source_language, text.target_language
    known = (base.source_languages, base.target_languages) if base else ([], [])
    if any(
        code and codes and not any(same_language(code, other) for other in codes)
        for code, codes in zip((source, target), known, strict=True)
    ):
        log.warning(
            f"The base model translates {messages.direction(*known)}, but this corpus goes from "
            f"{source} to {target}. If that is not meant, stop, and give --from and --to."
        )
    return [source] if source else known[0], [target] if target else known[1]


def _decoding(dataset: Dataset, before: Decoding) -> Decoding:
    lengths = dataset.lengths()
    sources, targets = lengths.sum(0).tolist()
    # A model leaves things out of sentences that are much longer than those it has seen.
    longest = max(before.max_source_length, int(1.25 * np.quantile(lengths[:, 0], 0.999)))
    return replace(before, max_source_length=longest, length_ratio=round(targets / sources, 3))
