"""The model card that goes with an export."""

import json
import re

from nmt.store.config import CARD, NOTES
from nmt.store.folder import ModelFolder


def model_card(model: ModelFolder, library: str, usage: str) -> str:
    config = model.config
    shape, training = config.architecture, config.training
    sides = config.source_languages, config.target_languages
    direction = ", from ".join(map(str, config.directions)) or " to ".join(map(_named, sides))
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
    readme = model.path / CARD
    original = readme.read_text(encoding="utf-8", errors="replace") if readme.exists() else ""
    notes = re.sub(r"(?s)\A---\n.*?\n---\n", "", original)
    licence = f"license: {json.dumps(config.licence)[1:-1]}\n" if config.licence else ""
    parts = [
        f"---\nlanguage: {json.dumps([*dict.fromkeys([*sides[0], *sides[1]])])}\n"
        f"{licence}library_name: {library}\n"
        "pipeline_tag: translation\ntags: [translation]\n---",
        f"# Translation from {direction}",
        " ".join(facts),
        f'```python\nfolder = "."  # this folder\n\n{usage}\n```',
        f"Give it one sentence at a time, of at most {config.decoding.max_source_length} tokens, "
        "with composed accents (NFC). Splitting sentences and protecting placeholders are nmt's "
        "work, not the model's.",
    ]
    if config.spellings:
        parts.append(
            f"It was trained on one form of each letter. Under `spellings`, {NOTES} lists for each "
            "language the `variants` to replace by that form."
        )
    if notes.strip():
        parts += ["## The original's notes", notes.strip()]
    return "\n\n".join(parts) + "\n"


def _named(languages: list[str]) -> str:
    return (
        f"{len(languages)} languages"
        if len(languages) > 5
        else ", ".join(languages) or "an unnamed language"
    )
