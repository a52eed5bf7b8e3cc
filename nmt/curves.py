"""Draw a run's loss and dev scores from its log."""

from pathlib import Path

from nmt.errors import NmtError, UsageError
from nmt.files import replacing
from nmt.inspection import ModelInfo, read_log

_FORMATS = ("png", "svg", "pdf")


def draw_curves(model: ModelInfo, output: Path) -> None:
    kind = output.suffix[1:].lower()
    if kind not in _FORMATS:
        raise UsageError(f"--plot {output}: end the name in one of .{', .'.join(_FORMATS)}.")
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise NmtError("--plot needs matplotlib. Run: pip install matplotlib") from error
    entries = read_log(Path(model.path))
    if not entries:
        raise NmtError(f"{model.path} has logged nothing yet. Try again after some training.")

    def curve(key: str) -> tuple[list[float], list[float]]:
        logged = [entry for entry in entries if key in entry]
        return [entry["step"] for entry in logged], [entry[key] for entry in logged]

    figure = Figure(figsize=(10, 3.6), layout="constrained")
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
    with replacing(output) as file:
        figure.savefig(file, format=kind, dpi=120)
