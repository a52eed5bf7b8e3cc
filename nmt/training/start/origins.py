"""What a run starts from: random weights, one of our own kind of model, or a pretrained model."""

import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

import torch

from nmt.engines.engine import engine_for
from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.model.architecture import Architecture
from nmt.store.config import Decoding, Direction, ModelConfig
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.store.tokenizer_files import write_tokenizer
from nmt.system.devices import memory_of
from nmt.text.languages import closest_language, same_language
from nmt.tokenization.joint import JointTokenizer, learn_vocabulary
from nmt.tokenization.tags import tag_languages
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.directions import DirectionCorpus, normalise_source_spaces
from nmt.training.data.inputs import TrainingInputs
from nmt.training.data.languages import has_direction
from nmt.training.data.mixture import Mixture
from nmt.training.data.presentation import insert_stand_ins
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import write_base_layers
from nmt.training.start.grown_vocabulary import grow_vocabulary
from nmt.training.start.run_text import RunText
from nmt.training.step.trainable import Trainable, WholeModel

log = logging.getLogger(__name__)

_SAMPLE_BYTES_PER_PIECE = 500  # on each side, for learning the vocabulary
_OVERHEAD = 2e9  # bytes: the libraries, the corpus and the activations


@dataclass(frozen=True)
class Origin:
    config: ModelConfig  # with the run's directions
    build_model: Callable[[Mixture, int], Trainable]  # for this text, and this rank of adapters
    # Returns a pair as the model is to see it. Augmentation deals with our own placeholder symbols.
    present: Callable[[Pair], Pair] = lambda pair: pair
    base: ModelConfig | None = None  # what the folder's config is for as long as the base is kept
    has_direction: Callable[[Direction], bool] = lambda _: False  # whether the base has it
    engine: Callable[[Direction], Engine] | None = None  # for the base, in a direction that it has


def require_room(architecture: Architecture, device: torch.device, output: Path) -> None:
    """Refuse a model that this machine cannot fine-tune, before anything is downloaded or read."""
    weights = 4 * architecture.parameters
    # For a while there are two copies: the frozen one, and the best so far, to be scored.
    needed = 2 * weights + _OVERHEAD
    for place in dict.fromkeys([device, torch.device("cpu")]):
        if needed > (present := memory_of(place)):
            raise NmtError(
                f"Fine-tuning this model of {architecture.parameters:,} parameters needs about "
                f"{needed / 1e9:,.1f} GB of memory, and the {place.type} here has "
                f"{present / 1e9:,.1f} GB. Choose a smaller model, or a larger machine."
            )
    # The frozen copy, the folder's model, and its replacement while that is being written.
    if 3 * weights > (free := shutil.disk_usage(output).free):
        raise NmtError(
            f"Fine-tuning this model needs {3 * weights / 1e9:,.1f} GB in {output}, and "
            f"{free / 1e9:,.1f} GB are free. Free some space, or choose another -o."
        )


def prepare_origin(
    inputs: TrainingInputs, text: RunText, shape: Architecture, folder: RunFolder
) -> Origin:
    """Write the run's tokenizer into its folder, with whatever it must keep of its base."""
    if not inputs.base:
        return _from_scratch(inputs, text, shape, folder)
    if pretrained := inputs.base.in_transformers:
        return _from_pretrained(pretrained, text, inputs.options.seed, folder)
    return _from_our_transformer(inputs.base, text, folder)


def _from_scratch(
    inputs: TrainingInputs, text: RunText, shape: Architecture, folder: RunFolder
) -> Origin:
    seed = inputs.options.seed
    tokenizer = inputs.tokenizer or _learn_tokenizer(text, shape.vocabulary, seed)
    # A model with one target language needs no tag for it.
    targets = _targets(text.directions)
    tagged = [*targets] if len(targets) > 1 else []
    tagged += [code for code in _targets(text.reverses.values()) if code not in targets]
    tokenizer = tokenizer.with_tags(dict.fromkeys([*tagged, *_varieties(text)]))
    shape, decoding = replace(shape, vocabulary=tokenizer.size), Decoding(max_source_length=32)
    directions = [replace(each.direction, decoding=decoding) for each in text.directions]
    config = ModelConfig(shape, [], []).with_directions(directions)
    write_tokenizer(folder.run, tokenizer, config.tokenizer)
    return Origin(config, lambda *_: WholeModel.new(shape, seed))


def _learn_tokenizer(text: RunText, size: int, seed: int) -> JointTokenizer:
    corpora = list(dict.fromkeys(corpus for each in text.directions for corpus in each.corpora))
    room = _SAMPLE_BYTES_PER_PIECE * max(size, 1000) / len(corpora)
    pairs = chain.from_iterable(corpus.sample(room, seed) for corpus in corpora)
    lines = [side for pair in pairs for side in normalise_source_spaces(pair)]
    # No more monolingual text than this, or the target language would take most of the pieces.
    mono = islice(chain(*text.mono.values()), len(lines) // 4)
    tokenizer = learn_vocabulary([*lines, *mono], size)
    messages.vocabulary(size, tokenizer.size)
    return tokenizer


def _from_our_transformer(base: ModelFolder, text: RunText, folder: RunFolder) -> Origin:
    """The base is a model that nmt trained, or an OPUS-MT one."""
    known, loaded, first = base.config, base.load(), text.directions[0].direction
    if len(known.target_languages) > 1 and not first.target:
        raise UsageError("The base model has several target languages. Name yours with --to.")
    tagged = _new_tags(known, loaded.tokenizer, _targets(text.every_direction))
    tagged = list(dict.fromkeys([*tagged, *_varieties(text)]))
    grown = grow_vocabulary(loaded, text.every_direction, tagged)
    if not any(has_direction(known, each.direction) for each in text.directions):
        languages = messages.direction(known.source_languages, known.target_languages)
        log.warning(
            f"The base model translates {languages}, but this corpus goes from {first}. If that "
            "is not meant, stop, and give --from and --to."
        )
    config = grown.config.with_directions(_inherit_decoding(text.of_model, known))
    write_tokenizer(folder.run, grown.tokenizer, config.tokenizer)
    write_base_layers(folder, grown.model)
    return Origin(
        config,
        lambda *_: WholeModel.holding(grown.model.state_dict(), config.architecture),
        Origin.present if grown.tokenizer.placeholders else insert_stand_ins,
        base=grown.config,
        has_direction=partial(has_direction, known),
        engine=lambda direction: engine_for(grown.model, folder.read_tokenizer(config, direction)),
    )


def _from_pretrained(base: PretrainedFolder, text: RunText, seed: int, folder: RunFolder) -> Origin:
    # These import transformers.
    from nmt.training.start.pretrained import write_grown_base
    from nmt.training.step.adapters import AdaptedModel

    codes = [(str(each.source), str(each.target)) for each in text.every_direction]
    grown = write_grown_base(base, chain(*text.directions), codes, folder.frozen)
    config = grown.folder.config.with_directions(_inherit_decoding(text.of_model, base.config))
    tokenizer, model = grown.folder.load_tokenizer(), grown.folder.load_in_torch()
    is_known = cache(lambda character: tokenizer.knows(character * 2))

    def present(pair: Pair) -> Pair:
        # Few pairs have a character that the model lacks, and only those need the slow search.
        all_known = all(map(is_known, {*pair[0], *pair[1]}))
        return insert_stand_ins(pair, None if all_known else tokenizer.knows)

    def build_model(mixture: Mixture, rank: int) -> Trainable:
        pieces = {*grown.new_rows}
        for part in mixture.parts:
            pieces.update(part.dataset.distinct_tokens(), part.tokenizer.forced)
        ids = torch.tensor(sorted(pieces), dtype=torch.long)
        return AdaptedModel(model, rank, ids).initialise(seed, grown.new_rows)

    def knows(direction: Direction) -> bool:
        languages, stored = (str(direction.source), str(direction.target)), base.stored
        return base.family.additions(stored, base.subwords.pieces, *languages) == (stored, [])

    def engine(direction: Direction) -> Engine:
        return engine_for(model, grown.folder.in_direction(direction).load_tokenizer())

    kept = replace(config, spellings=base.config.spellings)
    return Origin(config, build_model, present, kept, knows, engine)


def _targets(directions: Iterable[DirectionCorpus]) -> list[str]:
    return list(dict.fromkeys(each.target for each in directions if each.target))


def _varieties(text: RunText) -> list[str]:
    """Return targets such as pt-BR beside pt-PT. Each needs a tag, or it takes the other's."""
    targets = _targets(text.every_direction)
    return [code for code in targets if sum(same_language(code, other) for other in targets) > 1]


def _new_tags(base: ModelConfig, tokenizer: Tokenizer, targets: list[str]) -> list[str]:
    """Return the target languages that need a tag. The base's own goes on without, if it did."""
    tagged = tag_languages(tokenizer.source_pieces)
    if not tagged and len(targets) <= 1:
        return []
    known = [*tagged, *base.target_languages]
    return [code for code in targets if not closest_language(code, known)]


def _inherit_decoding(directions: Sequence[DirectionCorpus], base: ModelConfig) -> list[Direction]:
    """Start each direction with the base's decoding, except its confidence, which will not hold."""
    started = []
    for each in directions:
        alike = base.matching_directions(each.source, each.target) or base.each_direction
        decoding = replace(alike[0].decoding, confidence=None)
        started.append(replace(each.direction, decoding=decoding))
    return started
