"""Export a model of one of transformers' families, and run the export in its library."""

import json
from pathlib import Path
from typing import Any

import torch

from nmt.engines.ctranslate2.conversion import convert
from nmt.store.config import CONFIG, WEIGHTS
from nmt.store.families.pretrained.folder import GENERATION_CONFIG, PretrainedFolder, small_files
from nmt.store.weights import write_tensors
from nmt.tokenization.pretrained import PretrainedTokenizer
from nmt.tokenization.tokenizer import encode_for_search

_TRANSFORMERS_USAGE = """import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
pieces = {prefix} + tokenizer.tokenize("A sentence.") + ["</s>"]
ids = torch.tensor([tokenizer.convert_tokens_to_ids(pieces)])
(output,) = model.generate(ids, num_beams=4, max_new_tokens=256{forced_id})
print(tokenizer.decode(output[{opening}:], skip_special_tokens=True))"""
_CTRANSLATE2_USAGE = """import ctranslate2
from transformers import {tokenizer_class}

tokenizer = {tokenizer_class}.from_pretrained(folder)
pieces = {prefix} + tokenizer.tokenize("A sentence.") + ["</s>"]
(result,) = ctranslate2.Translator(folder).translate_batch(
    [pieces], target_prefix=[{forced}], beam_size=4, max_input_length=0
)
print(tokenizer.convert_tokens_to_string(result.hypotheses[0][{skipped}:]))"""


def write(model: PretrainedFolder, library: str, folder: Path) -> None:
    files = small_files(model.path, model.stored, model.family, model.subwords)
    if library == "ctranslate2":
        convert(model, folder)
        files = {name: files[name] for name in files.keys() - {CONFIG, GENERATION_CONFIG}}
    else:
        network = model.load_in_torch().network
        from nmt.store.families.pretrained.model import stored_weights

        write_tensors(folder / WEIGHTS, stored_weights(network, model.stored))
    for name, content in files.items():
        (folder / name).write_bytes(content)


def usage(model: PretrainedFolder, library: str) -> str:
    """Return code that translates a sentence in the model's direction with the export."""
    tokenizer = model.load_tokenizer()
    prefix, forced = (
        json.dumps([tokenizer.pieces[token] for token in tokens], ensure_ascii=False)
        for tokens in (tokenizer.prefix, tokenizer.forced)
    )
    return (_CTRANSLATE2_USAGE if library == "ctranslate2" else _TRANSFORMERS_USAGE).format(
        tokenizer_class=model.family.tokenizer_class,
        prefix=prefix,
        forced=forced,
        forced_id="".join(f", forced_bos_token_id={token}" for token in tokenizer.forced),
        skipped=len(tokenizer.forced),
        opening=len(tokenizer.forced) + 1,
    )


def greedy(
    library: str, folder: Path, tokenizer: PretrainedTokenizer, texts: list[str], steps: int
) -> list[list[str]]:
    """Return the pieces of the library's greedy translation of each text, in fp32."""
    sources = encode_for_search(tokenizer, texts)
    pieces, forced = tokenizer.pieces, tokenizer.forced
    banned = [token for token in tokenizer.banned if token not in forced]
    if library == "ctranslate2":
        from ctranslate2 import Translator

        results = Translator(str(folder), compute_type="float32").translate_batch(
            [[pieces[token] for token in source] for source in sources],
            target_prefix=[[pieces[token] for token in forced]] * len(sources),
            beam_size=1,
            min_decoding_length=len(forced) + 1,
            max_decoding_length=len(forced) + steps,
            suppress_sequences=[[pieces[token]] for token in banned],
        )
        return [result.hypotheses[0][len(forced) :] for result in results]

    from transformers import AutoModelForSeq2SeqLM

    from nmt.store.families.pretrained.model import quiet_transformers

    outputs = []
    with quiet_transformers():
        network: Any = AutoModelForSeq2SeqLM.from_pretrained(folder, trust_remote_code=False)
        for source in sources:
            (row,) = network.generate(
                torch.tensor([source]),
                num_beams=1,
                do_sample=False,
                min_new_tokens=len(forced) + 1,
                max_new_tokens=len(forced) + steps,
                forced_bos_token_id=next(iter(forced), None),
                forced_eos_token_id=None,
                suppress_tokens=banned,
            ).tolist()
            outputs.append([pieces[t] for t in row[1 + len(forced) :] if t != tokenizer.end])
    return outputs
