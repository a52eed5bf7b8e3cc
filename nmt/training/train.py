"""`nmt.train`: check the options, run a training session, and return its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.corpus.reading import CorpusFiles
from nmt.store.config import DevScores
from nmt.store.verdict import Verdict, verdict_on
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths
from nmt.training.plan.budget import Clock, parse_budget
from nmt.training.plan.options import DEFAULT_SEED, TrainingOptions
from nmt.training.plan.settings import parse_overrides

if TYPE_CHECKING:
    from nmt.training.run.progress import TrainingProgress


@dataclass(frozen=True)
class TrainingResult:
    output: Path
    parameters: int
    steps: int
    epochs: float
    seconds: float
    best_step: int | None  # of the weights that were kept
    dev_bleu: float | None
    dev_chrf: float | None  # with several directions, both are means
    scores: list[DevScores] = field(default_factory=list)  # for each direction
    verdict: Verdict | None = None


def train(
    *,
    output: PathLike,
    src: Paths = None,
    tgt: Paths = None,
    corpus: Paths = None,
    dev_src: Paths = None,
    dev_tgt: Paths = None,
    dev: Paths = None,
    source_language: str | None = None,
    target_language: str | Sequence[str] | None = None,
    both_ways: bool = False,
    mono: Paths = None,
    dictionary: Paths = None,
    time: str | float | None = None,
    epochs: float | None = None,
    steps: int | None = None,
    size: str = "auto",
    model: PathLike | None = None,
    tokenizer: PathLike | None = None,
    set: Mapping[str, object] | Iterable[str] | None = None,
    seed: int = DEFAULT_SEED,
    device: str = "auto",
    threads: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    progress: "Callable[[TrainingProgress], object] | None" = None,
) -> TrainingResult:
    """Train a model into the folder `output`, or resume the run that is there.

    The arguments are the options of `nmt train`; `time` may also be a number of seconds.
    The plan and warnings go to the logger "nmt". Raises `NmtError` for anything that the
    caller can put right, and `KeyboardInterrupt`, after saving, when a signal stops the run.
    Signal handlers, the thread count and torch's random state are left as they were found.
    """
    clock = Clock()
    targets = [target_language] if isinstance(target_language, str) else [*(target_language or ())]
    options = TrainingOptions(
        corpus=CorpusFiles.of(src, tgt, corpus, "--src and --tgt"),
        dev=CorpusFiles.of(dev_src, dev_tgt, dev, "--dev-src and --dev-tgt"),
        output=Path(output),
        source_language=source_language,
        target_languages=targets,
        both_ways=both_ways,
        mono=list(map(str, as_paths(mono))),
        dictionaries=as_paths(dictionary),
        encoding=encoding,
        budget=parse_budget(time, epochs, steps),
        size=size,
        base=None if model is None else Path(model),
        tokenizer=None if tokenizer is None else Path(tokenizer),
        overrides=parse_overrides(set),
        seed=seed,
        device=device,
        threads=threads,
    )
    options.corpus.require_files()
    options.dev.require_files()
    # Only now, so that a wrong option is refused at once, and `time` covers importing torch.
    from nmt.training.loop import Loop
    from nmt.training.start.session import open_session

    with open_session(options, clock) as session:
        if not session.state.schedule.finished:
            Loop(session, progress).train()
        state = session.read_saved_state()
    done = state.summary
    return TrainingResult(
        options.output,
        state.config.architecture.parameters,
        done.steps,
        done.epochs,
        done.seconds,
        done.best_step,
        done.dev_bleu,
        done.dev_chrf,
        done.scores,
        verdict_on(state.kept_config),
    )
