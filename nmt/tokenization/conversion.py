"""Make the tokenizer.json of T5, NLLB-200 or mBART-50 from its SentencePiece model.

SentencePiece breaks ties in another way than the tokenizers library. With this file, a folder
gives the same ids whichever of the two it has. A test holds it equal to what transformers makes.
"""

from collections.abc import Sequence
from typing import Any

from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers
from tokenizers.models import BPE, Unigram
from tokenizers.processors import TemplateProcessing

from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END, UNKNOWN

MASK = "<mask>"
_FAIRSEQ_FIRST = "<s>", PAD, END, UNKNOWN  # in place of SentencePiece's first three
_T5_SENTINELS = [f"<extra_id_{number}>" for number in reversed(range(100))]


def convert_t5(serialised: bytes, rows: int) -> str:
    """`rows` is the size of the model's embeddings. MADLAD-400 has none for T5's sentinels."""
    model = _parse(serialised)
    sentinels = _T5_SENTINELS[: max(rows - len(model.pieces), 0)]
    scored = [(each.piece, each.score) for each in model.pieces]
    scored += [(sentinel, 0.0) for sentinel in sentinels]
    tokenizer = Tokenizer(Unigram(scored, unk_id=2))
    if own := _own_normaliser(model):
        (tokenizer.normalizer,) = own
    words = pre_tokenizers.WhitespaceSplit()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.Metaspace()])
    has_pad = len(scored) < rows or tokenizer.token_to_id(PAD) is not None
    special = [END, UNKNOWN, *([PAD] if has_pad else []), *_controls(model), *sentinels]
    return _finish(tokenizer, special, opening=[])


def convert_nllb(serialised: bytes, added: Sequence[str]) -> str:
    """`added` follow the model's own pieces: the language tags, and `MASK`."""
    model = _parse(serialised)
    pieces = [each.piece for each in model.pieces]
    ids = {piece: index for index, piece in enumerate(dict.fromkeys([*_FAIRSEQ_FIRST, *pieces]))}
    tokenizer = Tokenizer(BPE(ids, _merges(pieces), unk_token=UNKNOWN, fuse_unk=True))
    if own := _own_normaliser(model):
        tokenizer.normalizer = normalizers.Sequence([*own, _single_spaces()])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    mask = AddedToken(MASK, lstrip=True, normalized=True, special=True)
    special = [*_FAIRSEQ_FIRST, *(mask if piece == MASK else piece for piece in added)]
    return _finish(tokenizer, special, opening=["eng_Latn"] if "eng_Latn" in added else [])


def convert_mbart50(serialised: bytes, tags: Sequence[str]) -> str:
    model = _parse(serialised)
    scored = [(piece, 0.0) for piece in _FAIRSEQ_FIRST]
    scored += [(each.piece, each.score) for each in model.pieces[3:]]
    scored += [(piece, 0.0) for piece in (*tags, MASK)]
    tokenizer = Tokenizer(Unigram(scored, unk_id=3))
    steps = [*_own_normaliser(model), normalizers.Strip(left=False), _single_spaces()]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    mask = AddedToken(MASK, lstrip=True, special=True)
    return _finish(tokenizer, [*_FAIRSEQ_FIRST, *_controls(model), *tags, mask], opening=["en_XX"])


def _parse(serialised: bytes) -> Any:
    model = ModelProto.FromString(serialised)
    if not model.HasField("normalizer_spec"):  # which follows the pieces
        raise ValueError("it is cut short")
    return model


def _merges(pieces: Sequence[str]) -> list[tuple[str, str]]:
    """Return every way to join two pieces into a third. An earlier piece is made first."""
    known = set(pieces)
    return [
        (piece[:cut], piece[cut:])
        for piece in pieces
        for cut in range(1, len(piece))
        if piece[:cut] in known and piece[cut:] in known
    ]


def _controls(model: Any) -> list[str]:
    return [each.piece for each in model.pieces if each.type == each.CONTROL]


def _own_normaliser(model: Any) -> list[Any]:
    table = model.normalizer_spec.precompiled_charsmap
    return [normalizers.Precompiled(table)] if table else []


def _single_spaces() -> Any:
    return normalizers.Replace(Regex(" {2,}"), " ")


def _finish(tokenizer: Any, special: Sequence[Any], opening: list[str]) -> str:
    """`opening` is for other programs that read a copy of the file. We add the tags ourselves."""
    tokenizer.add_special_tokens(list(special))
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = TemplateProcessing(
        single=[*opening, "$A", END],
        pair=[*opening, "$A", "$B", END] if opening else ["$A", END, "$B", END],
        special_tokens=[(piece, tokenizer.token_to_id(piece)) for piece in (*opening, END)],
    )
    return str(tokenizer.to_str())
