"""Translate a few sentences with an export, and check each token against our model's choice."""

import random
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import torch

from nmt.errors import NmtError
from nmt.store.folder import TorchModel
from nmt.system.lines import read_lines
from nmt.tokenization.tokenizer import SPACE, Tokenizer, encode_for_search

_SENTENCES, _STEPS = 8, 24
_TIE = 0.01  # nats; rounding may decide between two pieces that are this close


def check_agreement(
    model: TorchModel,
    tokenizer: Tokenizer,
    dev: Path,
    library: str,
    greedy: Callable[[list[str], int], list[list[str]]],
) -> int:
    """Return the number of sentences compared. Raise `NmtError` if the export disagrees on one.

    `greedy` gives the pieces of the export's translation of each text, up to a number of steps.
    """
    texts = _test_sentences(tokenizer, dev)
    ids = {piece: index for index, piece in enumerate(tokenizer.pieces)}
    with torch.random.fork_rng(devices=[]):  # transformers draws on the process's random numbers
        translations = greedy(texts, _STEPS)
    for text, pieces in zip(texts, translations, strict=True):
        tokens = [*(ids.get(piece, tokenizer.end) for piece in pieces), tokenizer.end][:_STEPS]
        if _largest_score_gap(model, tokenizer, text, tokens) > _TIE:
            raise NmtError(
                f"The export was not written: {library} translates {text!r} as "
                f"{''.join(pieces).replace(SPACE, ' ').strip()!r}, and nmt does not. Upgrade both, "
                "and report it if that does not help."
            )
    return len(texts)


@torch.inference_mode()
def _largest_score_gap(
    model: TorchModel, tokenizer: Tokenizer, text: str, tokens: list[int]
) -> float:
    """Return the most nats by which our model prefers another token to one of `tokens`."""
    source = torch.tensor(encode_for_search(tokenizer, [text]))
    target = torch.tensor([tokens])
    scores = model.linear_and_softmax(model(source, torch.ones_like(source).bool(), target)[0])
    chosen = scores.gather(1, target.T)[:, 0]
    banned = [token for token in tokenizer.banned if token not in tokenizer.forced]
    scores[:, banned] = scores[0, tokenizer.end] = -torch.inf
    return float((scores.amax(1) - chosen).max())


def _test_sentences(tokenizer: Tokenizer, dev: Path) -> list[str]:
    """Return sentences from the dev set or, if it has too few, of random vocabulary words.

    The vocabulary's own words suit a model of any language.
    """
    # transformers would take </s> or >>deu<< in a line for a token of its own.
    plain = (line[:300] for line in (read_lines(dev) if dev.exists() else ()) if "<" not in line)
    texts = list(islice(plain, _SENTENCES))
    letters = [piece for piece in tokenizer.source_pieces[:3000] if piece.lstrip(SPACE).isalpha()]
    rng = random.Random(0)
    while len(texts) < _SENTENCES:
        words = "".join(rng.choices(letters or ["a"], k=3 + 2 * len(texts)))
        texts.append(words.replace(SPACE, " ").strip() + rng.choice([".", "?", " 10²."]))
    return texts
