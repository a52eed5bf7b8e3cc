"""`nmt info`."""

import json
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import nmt
from nmt.commands.options import Json, Model, Quiet, file_option
from nmt.commands.run_table import command_of, run_table
from nmt.commands.verdict import LABEL_WIDTH, TEXT_WIDTH, verdict_rows
from nmt.errors import UsageError
from nmt.pictures.curves import draw_curves
from nmt.store.info import ModelComparison, ModelInfo
from nmt.training.plan.budget import duration

EXAMPLES = (
    "nmt info my-model",
    "nmt info my-model --plot curves.png",
    "nmt info first-run second-run --plot curves.png",
)


def info(
    names: Annotated[
        list[str] | None,
        Argument(metavar="MODEL", help="The model to describe, as with -m; or several to compare."),
    ] = None,
    *,
    model: Model = None,
    as_json: Json = False,
    plot: Annotated[
        Path | None,
        file_option(
            help="Draw each run's loss, dev scores and learning rate into this picture.",
            metavar="FILE.png",
        ),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Describe a model or a run that is under way, or set several side by side."""
    if names and model:
        raise UsageError("Name the models either with -m, or without.")
    found: ModelInfo | ModelComparison
    if names and len(names) > 1:
        found = nmt.info(names)
        models, text = dict(zip(names, found.models, strict=True)), run_table(found)
    else:
        found = nmt.info(names[0] if names else model)
        models, text = {found.path: found}, _description(found)
    if plot:
        draw_curves(models, plot)
    print(json.dumps(asdict(found), ensure_ascii=False) if as_json else text)


def _description(found: ModelInfo) -> str:
    shape = found.architecture
    source, target = (
        ", ".join(codes) or "unknown" for codes in (found.source_languages, found.target_languages)
    )
    rows = {
        "Model": found.path,
        "Family": found.family,
        "Licence": found.licence or "not stated",
        "Languages": f"any of these to any other: {target}"
        if source == target and len(found.target_languages) > 1
        else f"from {source} to {target}",
        "Parameters": f"{found.parameters:,}",
        "Shape": f"{shape.encoder_layers}+{shape.decoder_layers} layers, width {shape.width}, "
        f"feed-forward {shape.feed_forward}, {shape.heads} heads, {shape.vocabulary:,} pieces",
        "Training": f"{found.steps:,} steps, {found.epochs:.1f} epochs of {found.pairs:,} pairs, "
        f"{duration(found.seconds)}{'' if found.finished else '; unfinished'}",
        "Weights": "the latest, not yet validated"
        if found.dev_bleu is None
        else f"step {found.best_step:,}: dev BLEU {found.dev_bleu:.1f}, chrF {found.dev_chrf:.1f}",
        "Long lines": f"split above {found.decoding.max_source_length} tokens",
    }
    if found.directions:
        rows["Languages"] = ", ".join(map(str, found.directions))
        for each in found.scores:
            scores = f"BLEU {each.bleu:.1f}, chrF {each.chrf:.1f}, from {each.pairs:,} pairs"
            rows["Weights"] += f"\n{' ' * LABEL_WIDTH}{each.source} to {each.target}: {scores}"
    if any(each.has_aids for each in found.scores):
        rows["Aids"] = "its corpus or a word list, from run/; the scores are without them"
    if found.synthetic_pairs:
        rows["Training"] += f"\n{' ' * LABEL_WIDTH}with {found.synthetic_pairs:,} back-translations"
    if found.finished and not found.steps:  # trained elsewhere
        del rows["Training"], rows["Weights"]
    if found.family == "nmt" and not found.licence:
        del rows["Family"], rows["Licence"]
    if found.plan:
        rows["Settings"] = " ".join(f"{key}={value}" for key, value in found.plan.items())
    if record := found.record:
        rows["Command"] = command_of(record)
        rows["Run"] = f"seed {record.seed}, nmt {record.version}"
        rows["Corpus"] = f"SHA-256 {record.corpus_hash}"
    for label in rows.keys() & {"Languages", "Settings"}:
        rows[label] = f"\n{' ' * LABEL_WIDTH}".join(textwrap.wrap(rows[label], TEXT_WIDTH))
    lines = [label.ljust(LABEL_WIDTH) + text for label, text in rows.items()]
    if found.verdict:
        lines.append(verdict_rows(found.verdict))
    return "\n".join(lines)
