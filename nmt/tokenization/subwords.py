"""The vocabularies of transformers' models, in the two kinds of file that they come in."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

from nmt.tokenization.marian import Side, add_letters, vocabulary_file
from nmt.tokenization.tokenizer import END, UNKNOWN, lost_in_normalisation

TOKENIZER_JSON, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
M2M100_MODEL, M2M100_VOCABULARY = "sentencepiece.bpe.model", "vocab.json"


class Subwords(Protocol):
    """Splits text into pieces, and knows nothing of languages."""

    files: dict[str, bytes]  # by name, as transformers reads them
    pieces: list[str]  # by id
    ids: dict[str, int]  # by piece
    special: set[str]  # the pieces that are not text

    def encode(self, texts: Sequence[str]) -> list[list[int]]: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def normalise(self, text: str) -> str: ...

    def extended(self, letters: Sequence[str], tags: Sequence[str]) -> "Subwords":
        """Return a vocabulary that also has these letters, and these language tags."""


def unused_piece(index: int) -> str:
    return f"<unused_row_{index}>"


class JsonSubwords:
    """A tokenizer.json, read by the tokenizers library."""

    def __init__(self, files: dict[str, bytes]) -> None:
        from tokenizers import Tokenizer

        self.files = files
        self._tokenizer: Any = Tokenizer.from_buffer(files[TOKENIZER_JSON])
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.ids: dict[str, int] = self._tokenizer.get_vocab()
        by_id = [""] * (max(self.ids.values()) + 1)
        for piece, index in self.ids.items():
            by_id[index] = piece
        self.pieces = [piece or unused_piece(index) for index, piece in enumerate(by_id)]
        added = self._tokenizer.get_added_tokens_decoder().values()
        self.special = {token.content for token in added if token.special}

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [each.ids for each in encoded]

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False))

    def normalise(self, text: str) -> str:
        normaliser = self._tokenizer.normalizer
        return normaliser.normalize_str(text) if normaliser else text

    def extended(self, letters: Sequence[str], tags: Sequence[str]) -> "JsonSubwords":
        if not letters and not tags:
            return self
        stored = json.loads(self._tokenizer.to_str())  # in the newest layout, unlike the file
        model, pieces = stored["model"], [*self.pieces, *letters, *tags]
        # A letter joins the model's own pieces, since an "added token" would cut its word in two.
        # So do the added tokens that are there already, or their ids would change.
        if model["type"] == "Unigram":
            rarest = min(score for _, score in model["vocab"])
            model["vocab"] += [[piece, rarest] for piece in pieces[len(model["vocab"]) :]]
        else:
            model["vocab"] = {piece: index for index, piece in enumerate(pieces)}
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
        stored["added_tokens"] += [
            {"id": pieces.index(tag), "content": tag, **flags, "special": True} for tag in tags
        ]
        if lost_in_normalisation("".join(letters), self.normalise):
            stored["normalizer"] = None  # it cannot be told to spare one letter
        content = json.dumps(stored, ensure_ascii=False).encode()
        return JsonSubwords(self.files | {TOKENIZER_JSON: content})


class M2M100Subwords:
    """A SentencePiece model and a vocabulary. The ids of `tags` follow the vocabulary's."""

    def __init__(self, files: dict[str, bytes], tags: Sequence[str]) -> None:
        self.files, self._tags = files, tags
        ids = json.loads(files[M2M100_VOCABULARY])
        self._own = sorted(ids, key=ids.__getitem__)
        self._side = Side(files[M2M100_MODEL], vocabulary_file([*self._own, *tags]))
        self.pieces, self.ids = self._side.pieces, self._side.ids
        self.special = {"<s>", "<pad>", END, UNKNOWN, *tags}

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return list(map(self._side.encode, texts))

    def decode(self, ids: Sequence[int]) -> str:
        return self._side.decode(ids)

    def normalise(self, text: str) -> str:
        return str(self._side.model.normalize(text))

    def extended(self, letters: Sequence[str], tags: Sequence[str]) -> "M2M100Subwords":
        """The new pieces come before the model's own tags, whose ids therefore change."""
        own = [*self._own, *letters, *tags]
        settings = json.loads(self.files.get(TOKENIZER_CONFIG, "{}"))
        ids = {piece: index for index, piece in enumerate([*own, *self._tags])}
        settings["added_tokens_decoder"] = {
            ids[token["content"]]: token
            for token in settings.get("added_tokens_decoder", {}).values()
            if token["content"] in ids
        }
        files = {
            M2M100_MODEL: add_letters(self._side.model, set(letters)),
            M2M100_VOCABULARY: vocabulary_file(own),
            TOKENIZER_CONFIG: json.dumps(settings, indent=2).encode(),
        }
        return M2M100Subwords(self.files | files, self._tags)
