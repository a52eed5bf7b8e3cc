"""Draw the loss, the dev scores and the learning rate of one run or several, from their logs."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError, explained
from nmt.pictures.canvas import canvas, font_families
from nmt.store.comparison import direction_name
from nmt.store.config import LOG, RUN
from nmt.store.info import ModelInfo

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Points = list[tuple[float, float]]

# Each panel's title and unit, by the key of its figure in the log.
_PANELS = {
    "loss": ("Training loss", "nats for each target token"),
    "dev_loss": ("Dev loss", "nats for each target token"),
    "learning_rate": ("Learning rate", ""),
    "dev_chrf": ("Dev chrF, greedy", ""),
    "dev_bleu": ("Dev BLEU, greedy", ""),
}
_DIRECTION_STYLES = "o-", "s--", "^:", "D-.", "v--", "P:"


@dataclass(frozen=True)
class _Run:
    name: str
    curves: dict[str, dict[str, Points]]  # by panel and by direction, which is "" in training
    kept_at: float | None  # where its weights are from


def draw_curves(models: Mapping[str, ModelInfo], output: Path) -> None:
    """`models` has each run by the name to show."""
    with canvas(output) as figure:
        draw_runs(figure, models)


def draw_runs(figure: "Figure", models: Mapping[str, ModelInfo]) -> None:
    """Each run has a colour, and each direction a style. A figure that no log has gets no panel."""
    by_time = len(models) > 1  # since the steps of two runs may differ in size
    runs = []
    for name, model in models.items():
        if len(models) > 1 and not Path(model.path, RUN, LOG).exists():
            log.warning(f"{name} has no log of its training, so it is not in the picture.")
        else:
            runs.append(_read_run(name, model, by_time))
    keys = [key for key in _PANELS if any(key in run.curves for run in runs)]
    if not keys:
        raise NmtError(
            f"{', '.join(models)}: nothing is logged yet. Try again after some training."
        )
    directions = dict.fromkeys(way for run in runs for way in run.curves.get("dev_chrf", ()))
    styles = dict(zip(directions, cycle(_DIRECTION_STYLES), strict=False))
    for key, axes in _make_panels(figure, keys, "minutes" if by_time else "step").items():
        for index, run in enumerate(runs):
            for direction, points in run.curves.get(key, {}).items():
                style, colour = styles.get(direction, "-"), f"C{index}"
                axes.plot(*zip(*points, strict=True), style, color=colour, lw=1.2, markersize=4)
            if run.kept_at is not None and key in run.curves and key.startswith("dev_"):
                axes.axvline(run.kept_at, color=f"C{index}", linewidth=4, alpha=0.2)
    _add_legend(figure, runs, styles)


def _read_run(name: str, model: ModelInfo, by_time: bool) -> _Run:
    curves: defaultdict[str, dict[str, Points]] = defaultdict(dict)
    kept_at = None
    # An older log has only the mean of its directions.
    only = (next(iter(codes), None) for codes in (model.source_languages, model.target_languages))
    whole = "mean of directions" if model.directions else direction_name(*only)
    for entry in read_log(Path(model.path)):
        x = entry["seconds"] / 60 if by_time else entry["step"]
        kept_at = x if entry["step"] == model.best_step else kept_at
        for key in _PANELS.keys() & entry.keys():
            values = {"": entry[key]}
            if key.startswith("dev_"):
                values = {
                    direction_name(each["source"], each["target"]): each[key.removeprefix("dev_")]
                    for each in entry.get("directions", ())
                } or {whole: entry[key]}
            for direction, value in values.items():
                if value is not None:
                    curves[key].setdefault(direction, []).append((x, value))
    return _Run(name, dict(curves), kept_at)


def _make_panels(figure: "Figure", keys: list[str], x_label: str) -> dict[str, "Axes"]:
    columns = 2 if len(keys) == 4 else min(len(keys), 3)
    rows = -(-len(keys) // columns)
    figure.set_size_inches(max(4 * columns, 8), 3.2 * rows + 0.5)
    panels: dict[str, Axes] = {}
    for number, key in enumerate(keys, 1):
        axes = figure.add_subplot(rows, columns, number, sharex=panels.get(keys[0]))
        axes.set(title=_PANELS[key][0], xlabel=x_label, ylabel=_PANELS[key][1])
        axes.grid(alpha=0.3)
        panels[key] = axes
    return panels


def _add_legend(figure: "Figure", runs: list[_Run], styles: dict[str, str]) -> None:
    from matplotlib.lines import Line2D

    lines = [(run.name, Line2D([], [], color=f"C{index}")) for index, run in enumerate(runs)]
    for direction, style in styles.items():
        line = Line2D([], [], color="grey", marker=style[0])
        line.set(linestyle=style[1:])
        lines.append((direction, line))
    if any(run.kept_at is not None for run in runs):
        lines.append(("weights kept", Line2D([], [], color="grey", linewidth=4, alpha=0.3)))
    labels, handles = zip(*lines, strict=True)
    legend = figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=max(1, min(len(lines), 80 // (max(map(len, labels)) + 6))),
        frameon=False,
        handlelength=3,
        prop={"family": font_families("".join(labels))},
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a folder's name may have a $ in it


def read_log(folder: Path) -> list[dict[str, Any]]:
    path = folder / RUN / LOG
    with explained(f"read {path}", "The curves need the run/ folder that training wrote."):
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    # A run that is under way, or was killed, may be in the middle of its last line.
    return [json.loads(line) for line in lines if line.endswith("}\n")]
