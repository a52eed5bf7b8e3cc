"""Draw a run's loss and dev scores from its log."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import NmtError, explained
from nmt.pictures.canvas import canvas
from nmt.store.config import LOG, RUN
from nmt.store.info import ModelInfo

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_curves(model: ModelInfo, output: Path) -> None:
    with canvas(output) as figure:
        _draw(figure, model)


def _draw(figure: "Figure", model: ModelInfo) -> None:
    entries = read_log(Path(model.path))
    if not entries:
        raise NmtError(f"{model.path} has logged nothing yet. Try again after some training.")

    def curve(key: str) -> tuple[list[float], list[float]]:
        logged = [entry for entry in entries if key in entry]
        return [entry["step"] for entry in logged], [entry[key] for entry in logged]

    figure.set_size_inches(10, 3.6)
    loss, dev = figure.subplots(1, 2, sharex=True)
    loss.plot(*curve("loss"), linewidth=1)
    loss.set(title="Training loss", xlabel="step", ylabel="nats for each target token")
    dev.plot(*curve("dev_chrf"), marker="o", label="chrF")
    dev.plot(*curve("dev_bleu"), marker="s", label="BLEU")
    if model.best_step is not None:
        dev.axvline(model.best_step, color="grey", linestyle=":", label="weights kept")
    dev.set(title="Dev scores, greedy", xlabel="step")
    dev.legend()
    for axes in (loss, dev):
        axes.grid(alpha=0.3)


def read_log(folder: Path) -> list[dict[str, float]]:
    path = folder / RUN / LOG
    with explained(f"read {path}", "The curves need the run/ folder that training wrote."):
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    # A run that is under way, or was killed, may be in the middle of its last line.
    return [json.loads(line) for line in lines if line.endswith("}\n")]
