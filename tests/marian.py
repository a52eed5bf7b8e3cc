"""Small OPUS-MT folders, written by transformers itself."""

import io
import json
import warnings

import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from support import toy_pairs
from transformers import MarianConfig, MarianMTModel, MarianTokenizer


def _segmenter(lines):
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, "X0123456789 . , ? ' \" - m"]),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
    )
    loaded = SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [loaded.id_to_piece(i) for i in range(3, len(loaded))]


def write_marian(folder, separate=False, tags=(), half=False, pickled=False, start=0.0, **changes):
    folder.mkdir()
    (source_model, sources), (target_model, targets) = map(
        _segmenter, zip(*toy_pairs(100), strict=True)
    )
    (folder / "source.spm").write_bytes(source_model)
    (folder / "target.spm").write_bytes(target_model)
    # Sorted, so that no id is SentencePiece's.
    sides = (
        [[*sources, *tags], [*targets, "zz", "zy"]] if separate else [[*sources, *targets, *tags]]
    )
    vocabularies = [["</s>", "<unk>", *sorted(set(side)), "<pad>"] for side in sides]
    for name, pieces in zip(("vocab.json", "target_vocab.json"), vocabularies, strict=False):
        (folder / name).write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    settings = {
        "source_lang": "en",
        "target_lang": "gem" if tags else "de",
        "separate_vocabs": separate,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    shape = {
        "vocab_size": len(vocabularies[0]),
        "decoder_vocab_size": len(vocabularies[-1]),
        "share_encoder_decoder_embeddings": not separate,
        "pad_token_id": min(map(len, vocabularies)) - 1,
        "decoder_start_token_id": len(vocabularies[-1]) - 1,
        "d_model": 16,
        "activation_function": "swish",
        "scale_embedding": True,
        "max_position_embeddings": 128,
    }
    for stack in ("encoder", "decoder"):
        shape |= {f"{stack}_layers": 2, f"{stack}_ffn_dim": 24, f"{stack}_attention_heads": 4}
    model = MarianMTModel(MarianConfig(**shape | changes))
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.state_dict().items():
        if "embed_positions" not in name:
            tensor.copy_(0.3 * torch.randn(tensor.shape, generator=generator))
            tensor += name.endswith("norm.weight")
    model.model.decoder.embed_tokens.weight.data[-1] *= start
    (model.half() if half else model).save_pretrained(folder)
    if pickled:
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder


def load_marian(folder):
    with warnings.catch_warnings(action="ignore"):
        tokenizer = MarianTokenizer.from_pretrained(folder)
    return tokenizer, MarianMTModel.from_pretrained(folder, dtype=torch.float32).eval()


def their_scores(folder, source, target):
    """The logits before each token of `target`, and the ids of both texts."""
    tokenizer, model = load_marian(folder)
    batch = tokenizer([source], text_target=[target], return_tensors="pt")
    with torch.no_grad():
        return model(**batch).logits[0], batch["input_ids"], batch["labels"]


def our_scores(checkpoint, source, target):
    tokenizer, model = checkpoint.tokenizer, checkpoint.model
    sources, targets = (
        torch.tensor([[*ids, tokenizer.end]])
        for ids in (*tokenizer.encode_sources([source]), *tokenizer.encode_targets([target]))
    )
    with torch.no_grad():
        states = model(sources, torch.ones_like(sources).bool(), targets)[0]
        return states @ model.embeddings.weight.T + model.output_bias, sources, targets
