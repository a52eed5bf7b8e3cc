"""Learn a joint SentencePiece vocabulary from a sample of both languages."""

import io
from collections import Counter
from collections.abc import Iterable

from sentencepiece import SentencePieceTrainer

from nmt.text.tokenizer import PLACEHOLDERS, SPACE, JointTokenizer

# The trainer skips lines of over 4,192 bytes in silence, and a character has up to four.
_LINE_CHARACTERS = 1000
# Rarer characters are spelled in bytes, which also trains the byte pieces.
_COVERAGE = 0.9999
_RESERVED = 2 + len(PLACEHOLDERS) + 256  # </s> and <unk>, the placeholders, the bytes


def learn_vocabulary(sample: Iterable[str], size: int) -> JointTokenizer:
    """Aim at `size` pieces: fewer if the text runs out of merges, more if its alphabet needs it."""
    # Repeated lines stall the trainer.
    lines = list(dict.fromkeys(line[:_LINE_CHARACTERS].replace(SPACE, " ") for line in sample))
    alphabet = _alphabet_size(lines)
    model = io.BytesIO()
    SentencePieceTrainer.train(
        # The second part gives the trainer something to read in text that is all placeholders.
        sentence_iterator=iter([*lines, "."]),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, _RESERVED + alphabet + alphabet // 4 + 8),
        hard_vocab_limit=False,
        character_coverage=_COVERAGE,
        byte_fallback=True,
        normalization_rule_name="identity",  # the default turns 10² into 102
        split_digits=True,
        user_defined_symbols=list(PLACEHOLDERS),
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        num_threads=1,  # recorded in the model, which must not depend on the machine
        minloglevel=2,
    )
    return JointTokenizer(model.getvalue())


def _alphabet_size(lines: list[str]) -> int:
    counts = Counter(" ".join(lines))
    uncovered = counts.total() * (1 - _COVERAGE)
    size = len(counts)
    for count in sorted(counts.values()):
        # Half the allowance, since the trainer counts spaces and symbols a little differently.
        uncovered -= 2 * count
        if uncovered < 0:
            break
        size -= 1
    return size
