"""Tiny folders of each pretrained family, with random weights, written by transformers itself."""

import io
import json

import torch
import transformers
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from support import toy_pairs
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_LANGUAGES

FAMILIES = "T5", "MADLAD-400", "NLLB-200", "M2M-100", "mBART-50"
DIRECTION = {"source_language": "en", "target_language": "de"}
# What transformers' documentation says to write for English to German.
PREFIXES = {"T5": "translate English to German: ", "MADLAD-400": "<2de> "}
TAGS = {
    "NLLB-200": ("eng_Latn", "deu_Latn"),
    "M2M-100": ("en", "__de__"),
    "mBART-50": ("en_XX", "de_DE"),
}


def _sentencepiece(kind, **options):
    text = [side for pair in toy_pairs(100) for side in pair]
    text += ["translate English to German French Spanish: X0123456789 . , ? öffnen ö ä k w"] * 9
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(text),
        model_writer=model,
        model_type=kind,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def _t5(folder, madlad):
    tags = ["<2de>", "<2fr>", "<2zh>", "<2zh_Hant>", "<2translate>"] if madlad else ["▁öffnen"]
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    special = {"pad_token": "<s>"} if madlad else {}  # MADLAD-400 has no <pad>
    ids |= {"pad_piece": "<s>", "bos_piece": "<unused>"} if madlad else {}
    (folder / "spiece.model").write_bytes(
        _sentencepiece("unigram", user_defined_symbols=tags, **ids)
    )
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, **special)
    tasks = {
        f"translation_en_to_{code}": {"prefix": f"translate English to {name}: "}
        for code, name in (("de", "German"), ("fr", "French"))
    }
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 2,
        d_model=16,
        d_kv=8,
        d_ff=24,
        num_layers=2,
        num_heads=3,
        decoder_start_token_id=0,
        **{"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        if madlad
        else {"task_specific_params": tasks},
    )
    model = transformers.T5ForConditionalGeneration(config)
    if madlad:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    return tokenizer, model


def _bart(folder, family):
    path = folder / "sentencepiece.bpe.model"
    path.write_bytes(_sentencepiece("unigram" if family == "mBART-50" else "bpe"))
    if family == "M2M-100":
        loaded = SentencePieceProcessor(str(path))
        pieces = [
            "<s>",
            "<pad>",
            "</s>",
            "<unk>",
            *sorted(map(loaded.id_to_piece, range(3, len(loaded)))),
        ]
        (folder / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
        tokenizer = transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(path))
        size = len(pieces) + 108
    else:
        kind = transformers.NllbTokenizer if family == "NLLB-200" else transformers.MBart50Tokenizer
        tags = {"extra_special_tokens": NLLB_LANGUAGES} if family == "NLLB-200" else {}
        tokenizer = kind.from_pretrained(folder, **tags)
        size = len(tokenizer)
    shape = {
        "vocab_size": size,
        "d_model": 16,
        "scale_embedding": True,
        "decoder_start_token_id": 2,
    }
    for stack in ("encoder", "decoder"):
        shape |= {f"{stack}_layers": 2, f"{stack}_ffn_dim": 24, f"{stack}_attention_heads": 4}
    prefix = "MBart" if family == "mBART-50" else "M2M100"
    config = getattr(transformers, f"{prefix}Config")(**shape, max_position_embeddings=64)
    return tokenizer, getattr(transformers, f"{prefix}ForConditionalGeneration")(config)


def write_pretrained(folder, family):
    folder.mkdir()
    is_t5 = family in PREFIXES
    tokenizer, model = _t5(folder, family != "T5") if is_t5 else _bart(folder, family)
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.state_dict().items():
        tensor.copy_(0.3 * torch.randn(tensor.shape, generator=generator))
        tensor += "norm" in name and name.endswith("weight")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


class Theirs:
    """A folder as transformers alone loads it."""

    def __init__(self, folder, family, prefix=None, tags=None):
        self.prefix = PREFIXES.get(family, "") if prefix is None else prefix
        source_tag, target_tag = tags or TAGS.get(family, (None, None))
        options = {"src_lang": source_tag} if source_tag else {}
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        self.forced = [self.tokenizer.convert_tokens_to_ids(target_tag)] if target_tag else []

    def source_ids(self, text):
        return self.tokenizer(self.prefix + text).input_ids

    def greedy(self, text, banned, limit):
        (row,) = self.model.generate(
            torch.tensor([self.source_ids(text)]),
            num_beams=1,
            min_new_tokens=len(self.forced) + 1,
            max_new_tokens=len(self.forced) + limit,
            forced_bos_token_id=next(iter(self.forced), None),
            forced_eos_token_id=None,
            suppress_tokens=[token for token in banned if token not in self.forced],
        ).tolist()
        return [
            token for token in row[1 + len(self.forced) :] if token != self.tokenizer.eos_token_id
        ]

    @torch.no_grad()
    def mean_log_probability(self, text, tokens):
        target = [*tokens, self.tokenizer.eos_token_id]
        inputs = [self.model.config.decoder_start_token_id, *self.forced, *tokens]
        logits = self.model(
            input_ids=torch.tensor([self.source_ids(text)]),
            decoder_input_ids=torch.tensor([inputs]),
        ).logits[0, len(self.forced) :]
        return logits.log_softmax(-1)[range(len(target)), target].mean().item()
