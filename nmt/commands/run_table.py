"""Print several runs side by side, with what differs between them first."""

import shlex
import textwrap

from nmt.commands.verdict import LABEL_WIDTH, TEXT_WIDTH
from nmt.store.comparison import direction_name
from nmt.store.config import RunRecord
from nmt.store.info import ModelComparison, ModelInfo
from nmt.training.plan.budget import duration

_HASH_DIGITS = 12
_MOST_LANGUAGES = 3


def command_of(record: RunRecord) -> str:
    return shlex.join(["nmt", "train", *record.command])


def run_table(comparison: ModelComparison) -> str:
    models, names = comparison.models, comparison.names
    by_direction = any(len(model.scores) > 1 for model in models)
    scores = _rows([_scores(model, by_direction) for model in models])
    facts = _rows([*map(_facts, models)])
    differing = [row for row in facts if len({*row[1:]}) > 1]
    shared = [f"{row[0]}={row[1]}".replace(" ", "\xa0") for row in facts if row not in differing]
    table = [["", *names], *scores, *([[]] if scores and differing else []), *differing]
    widths = [max(len(row[column]) for row in table if row) for column in range(len(names) + 1)]
    blocks = ["\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)]
    if shared:
        blocks.append(_paragraph("The same", ", ".join(shared)).replace("\xa0", " "))
    commands = (
        f"{name.ljust(max(map(len, names)))}   {command_of(model.record)}"
        for name, model in zip(names, models, strict=True)
        if model.record
    )
    blocks.append("\n".join(commands))
    blocks.append("\n".join(_paragraph("Take care", reason) for reason in comparison.cautions))
    return "\n\n".join(filter(None, blocks))


def _rows(columns: list[dict[str, str]]) -> list[list[str]]:
    labels = dict.fromkeys(label for column in columns for label in column)
    return [[label, *(column.get(label, "-") for column in columns)] for label in labels]


def _paragraph(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        LABEL_WIDTH + TEXT_WIDTH,
        initial_indent=label.ljust(LABEL_WIDTH),
        subsequent_indent=" " * LABEL_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _scores(model: ModelInfo, by_direction: bool) -> dict[str, str]:
    if model.dev_bleu is None:
        return {}
    scores = {"dev BLEU": f"{model.dev_bleu:.1f}", "dev chrF": f"{model.dev_chrf:.1f}"}
    for each in model.scores if by_direction else ():
        figures = f"BLEU {each.bleu:.1f}, chrF {each.chrf:.1f}"
        scores[direction_name(each.source, each.target)] = figures
    return scores


def _facts(model: ModelInfo) -> dict[str, str]:
    shape = model.architecture
    facts = {
        "from": _languages(model.source_languages),
        "to": _languages(model.target_languages),
        "family": model.family,
        "parameters": f"{shape.parameters:,}",
        "layers": f"{shape.encoder_layers}+{shape.decoder_layers}",
        "width": str(shape.width),
        "feed_forward": str(shape.feed_forward),
        "heads": str(shape.heads),
        "vocabulary": f"{shape.vocabulary:,}",
    }
    if model.steps or not model.finished:  # and not trained elsewhere
        facts |= {
            "pairs": f"{model.pairs:,}",
            "back-translations": f"{model.synthetic_pairs:,}",
            "fine-tuned": "yes" if model.fine_tuned else "no",
            "finished": "yes" if model.finished else "no",
            "time": duration(model.seconds),
            "epochs": f"{model.epochs:.1f}",
            "steps": f"{model.steps:,}",
            "step kept": "latest" if model.best_step is None else f"{model.best_step:,}",
        }
    if record := model.record:
        facts["corpus"] = record.corpus_hash[:_HASH_DIGITS]
        facts |= {"seed": str(record.seed), "version": record.version}
    return facts | {key: str(value) for key, value in model.plan.items()}


def _languages(codes: list[str]) -> str:
    if len(codes) > _MOST_LANGUAGES:
        return f"{len(codes)} languages"
    return " ".join(codes) or "unknown"
