"""The model card that goes with an export."""

import json
import re
from pathlib import Path

from nmt.store.folder import Checkpoint


def model_card(checkpoint: Checkpoint, source: Path, library: str, usage: str) -> str:
    config, tokenizer = checkpoint.config, checkpoint.tokenizer
    shape, training = config.architecture, config.training
    sides = config.source_languages, config.target_languages
    direction = " to ".join(", ".join(codes) or "an unnamed language" for codes in sides)
    tags = [tokenizer.source_pieces[token] for token in tokenizer.prefix]
    tag = "".join(f'"{tag}", ' if library == "ctranslate2" else f'"{tag} " + ' for tag in tags)
    facts = [
        f"A Transformer of {shape.parameters:,} parameters, with {shape.encoder_layers} encoder "
        f"and {shape.decoder_layers} decoder layers of width {shape.width}, exported by nmt."
    ]
    if training.steps:
        facts.append(f"Its last run made {training.steps:,} updates on {training.pairs:,} pairs.")
    if training.dev_bleu is not None:
        facts.append(
            f"On its dev set, BLEU is {training.dev_bleu:.1f} and chrF {training.dev_chrf:.1f}."
        )
    # The original's card may hold a licence, and the credit that it asks for.
    readme = source / "README.md"
    original = readme.read_text(encoding="utf-8", errors="replace") if readme.exists() else ""
    notes = re.sub(r"(?s)\A---\n.*?\n---\n", "", original)
    licence = "".join(re.findall(r"(?m)^license: .*\n", original.removesuffix(notes)))
    parts = [
        f"---\nlanguage: {json.dumps([*dict.fromkeys([*sides[0], *sides[1]])])}\n"
        f"{licence}library_name: {library}\n"
        "pipeline_tag: translation\ntags: [translation, marian]\n---",
        f"# Translation from {direction}",
        " ".join(facts),
        f'```python\nfolder = "."  # this folder\n\n{usage.format(tag=tag)}\n```',
        f"Give it one sentence at a time, of at most {config.decoding.max_source_length} tokens, "
        "with composed accents (NFC). Splitting sentences and protecting placeholders are nmt's "
        "work, not the model's.",
    ]
    if notes.strip():
        parts += ["## The original's notes", notes.strip()]
    return "\n\n".join(parts) + "\n"
