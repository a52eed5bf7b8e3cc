"""Give a pretrained model, which is to be fine-tuned, the letters and languages that it lacks."""

import shutil
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle
from pathlib import Path

import torch
from torch import Tensor

from nmt.errors import UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.store.config import WEIGHTS
from nmt.store.families.pretrained.folder import PretrainedFolder, small_files
from nmt.store.families.pretrained.model import OUTPUT, embeddings_name, stored_weights
from nmt.store.weights import write_tensors
from nmt.system.files import write_whole
from nmt.text.languages import is_code
from nmt.tokenization.pretrained import PretrainedTokenizer, Prompt
from nmt.tokenization.tokenizer import PLACEHOLDERS, lost_in_normalisation
from nmt.training.run import messages

_PAIRS_PER_OCCURRENCE = 2000  # a rarer letter could not be learned, and is safer copied


@dataclass(frozen=True)
class GrownBase:
    folder: PretrainedFolder  # set to the first direction
    # For the id of each new piece, the ids and weights of the pieces whose rows it starts from.
    new_rows: dict[int, dict[int, float]]


def write_grown_base(
    base: PretrainedFolder, pairs: Iterable[Pair], directions: Sequence[tuple[str, str]], path: Path
) -> GrownBase:
    """Copy the base into `path`, with the letters and the languages that the corpus needs."""
    family, old = base.family, base.load_tokenizer()
    for option, code in zip(cycle(("--from", "--to")), chain(*directions)):
        if not is_code(code):
            raise UsageError(
                f"{option} {code}: give the language's ISO 639 code. For one that has none, "
                "choose a private code, from qaa to qtz."
            )
    characters = characters_to_learn(pairs)
    letters = _missing(characters, old)
    if lost_in_normalisation("".join(letters), old.subwords.normalise):
        # The normalisation goes, so other characters that it used to replace may be needed too.
        without = old.subwords.extended(letters, [])
        letters += _missing(characters, PretrainedTokenizer(without, 0, Prompt(), ()))
    stored, tags, new_directions = base.stored, [], []
    for direction in directions:
        before, (stored, more) = stored, family.additions(stored, old.subwords.pieces, *direction)
        tags += [tag for tag in more if tag not in tags]
        if more or stored != before:
            new_directions.append(direction)
    subwords = old.subwords.extended(letters, tags)
    stored = stored | {"vocab_size": max(old.size, len(subwords.pieces))}
    new = PretrainedTokenizer(subwords, stored["vocab_size"], Prompt(), ())
    messages.additions(letters, tags or ["{} to {}".format(*each) for each in new_directions])

    weights = stored_weights(base.load_in_torch().network, stored)
    if new.pieces != old.pieces:
        old_ids = torch.tensor([old.ids.get(piece, -1) for piece in new.pieces])
        for name in weights.keys() & {embeddings_name(stored), OUTPUT}:
            weights[name] = _rearranged(weights[name], old_ids)
        for name in weights.keys() & {"final_logits_bias"}:
            weights[name] = _rearranged(weights[name][0], old_ids)[None]
    shutil.rmtree(path, ignore_errors=True)
    write_tensors(path / WEIGHTS, {name: tensor.contiguous() for name, tensor in weights.items()})
    for name, content in small_files(base.path, stored, family, subwords).items():
        write_whole(path / name, content)

    config = replace(PretrainedFolder.describe(path), licence=base.config.licence)
    grown = PretrainedFolder(path, config).for_languages(*directions[0])
    known_tags = [new.ids[tag] for tag in family.tags(old.subwords.pieces).values()]
    new_rows = {new.ids[tag]: dict.fromkeys(known_tags, 1 / len(known_tags)) for tag in tags}
    new_rows |= {new.ids[letter]: _letter_row(letter, old, new) for letter in letters}
    return GrownBase(grown, new_rows)


def characters_to_learn(pairs: Iterable[Pair]) -> list[str]:
    """Return the characters that the model must know, the commonest first.

    A sign that mostly stands on both sides is not among them. It is safer to hide it and copy it.
    """
    counts: Counter[str] = Counter()
    on_one_side: Counter[str] = Counter()
    total = 0
    for source, target in pairs:
        left, right = set(source), set(target)
        # Ties keep this order. A set's own differs between processes, and so would the weights.
        counts.update(sorted(left | right))
        on_one_side.update(left ^ right)
        total += 1
    return [
        character
        for character, count in counts.most_common()
        if count > total // _PAIRS_PER_OCCURRENCE
        and (2 * on_one_side[character] > count or unicodedata.category(character)[0] in "LM")
        and character not in "".join(PLACEHOLDERS)
    ]


def _missing(characters: list[str], tokenizer: PretrainedTokenizer) -> list[str]:
    """Return those to add to the vocabulary.

    Adding a character that normalisation destroys turns the normalisation off. That is worth it
    for a letter, but not for a sign such as ².
    """
    return [
        character
        for character in characters
        if character not in tokenizer.ids
        and not tokenizer.knows(character * 2)
        and (
            character.isalpha()
            or not lost_in_normalisation(character, tokenizer.subwords.normalise)
        )
    ]


def _rearranged(rows: Tensor, old_ids: Tensor) -> Tensor:
    """A new piece gets the mean row, which no search picks: the copy still acts as the base."""
    rearranged = rows[old_ids]
    rearranged[old_ids < 0] = rows.mean(0)
    return rearranged


def _letter_row(
    letter: str, old: PretrainedTokenizer, new: PretrainedTokenizer
) -> dict[int, float]:
    """Start a letter as <unk>, which the model has always read and written in its place.

    If the model knows a relative, as ö is of Ö and n of ñ, move it that way from the mean letter.
    """
    row = defaultdict(float, {new.unknown: 1.0})
    relatives = letter.lower(), unicodedata.normalize("NFKD", letter)[0]
    if relative := next((each for each in relatives if each in old.ids), None):
        letters = [piece for piece in old.pieces if len(piece) == 1 and piece.islower()][:100]
        row[new.ids[relative]] += 0.5
        for each in letters:
            row[new.ids[each]] -= 0.5 / len(letters)
    return dict(row)
