"""What the user asked of `train`, checked before any work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nmt.corpus.reading import CorpusFiles
from nmt.errors import UsageError
from nmt.system.encodings import DefaultEncoding
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import SIZES
from nmt.training.plan.settings import SHAPE_KEYS, Overrides

DEFAULT_SEED = 1

_Option = tuple[str, object]  # its name and value; True for a flag, None or False if not given


@dataclass(frozen=True)
class TrainingOptions:
    corpus: CorpusFiles
    dev: CorpusFiles
    output: Path
    source_language: str | None
    target_languages: list[str]
    both_ways: bool
    mono: list[str]  # each a file, or LANG=FILE
    dictionaries: list[Path]
    encoding: str
    budget: Budget | None
    size: str
    base: Path | None
    tokenizer: Path | None
    overrides: Overrides
    seed: int
    device: str
    threads: int | None

    @property
    def keeps_base(self) -> bool:
        """Whether the result should still do what its base does, or the base is only a start."""
        return self.overrides.get("rehearsal") != 0

    def check_arguments(self, target: str | None) -> list[str]:
        """Return the options with which `nmt check` reads the corpus. It takes only one target."""
        return _words(self._reading([target] if target else []))

    def shared_arguments(self, budget: Budget) -> list[str]:
        """Return the arguments of `nmt train`, to be stored in a folder that others may get."""
        given = [
            *self._reading(self.target_languages),
            *_named_files(self.dev, "--dev-src", "--dev-tgt", "--dev"),
            *(("--mono", _shared_mono(given)) for given in self.mono),
            *(("--dictionary", path) for path in self.dictionaries),
            ("--both-ways", self.both_ways),
            ("-m", self.base),
            ("--tokenizer", self.tokenizer),
            ("--size", self.size != "auto" and self.size),
            *(("--set", f"{key}={value}") for key, value in self.overrides.items()),
            budget.option,
            ("--seed", self.seed),
            ("--device", self.device != "auto" and self.device),
            ("--threads", self.threads),
            ("-o", self.output),
        ]
        return _words((name, _shared(v) if isinstance(v, Path) else v) for name, v in given)

    def _reading(self, targets: list[str]) -> list[_Option]:
        return [
            ("--from", self.source_language),
            *(("--to", target) for target in targets),
            *_named_files(self.corpus, "--src", "--tgt", "--corpus"),
            ("--encoding", not isinstance(self.encoding, DefaultEncoding) and self.encoding),
        ]

    def __post_init__(self) -> None:
        if not self.corpus.files:
            raise UsageError("Give the training data: --src and --tgt, or --corpus.")
        if len({*self.target_languages}) < len(self.target_languages):
            raise UsageError("Give each --to only once.")
        if self.size not in ("auto", *SIZES):
            raise UsageError(f"Unknown --size {self.size}. Choose from auto, {', '.join(SIZES)}.")
        if not 0 <= self.seed < 2**63:
            raise UsageError("--seed must be a whole number from 0 to 2^63 - 1.")
        if self.tokenizer and "vocabulary" in self.overrides:
            raise UsageError("--tokenizer fixes the vocabulary, so leave out --set vocabulary.")
        reshaped = self.size != "auto" or self.tokenizer or self.overrides.keys() & SHAPE_KEYS
        if self.base and reshaped:
            raise UsageError(
                "-m fixes the model and its tokenizer, so leave out --size, --tokenizer and any "
                f"--set of {', '.join(SHAPE_KEYS)}."
            )
        if self.base and self.base.resolve() == self.output.resolve():
            raise UsageError("-m and -o name the same folder. Fine-tune into a new one.")


def _named_files(files: CorpusFiles, source: str, target: str, both: str) -> Iterator[_Option]:
    for sides in files.aligned:
        yield from zip((source, target), sides, strict=True)
    yield from ((both, path) for path in files.corpora)


def _words(options: Iterable[_Option]) -> list[str]:
    words = []
    for name, value in options:
        if value is not None and value is not False:
            words += [name] if value is True else [name, str(value)]
    return words


def _shared_mono(given: str) -> str:
    language, _, file = given.partition("=")
    if file and Path(language).name == language:
        return f"{language}={_shared(Path(file))}"
    return _shared(Path(given))


def _shared(path: Path) -> str:
    """A path from outside the working folder may name a person or a client. Keep only its end."""
    is_outside = path.anchor or ".." in path.parts or str(path).startswith("~")
    return path.name if is_outside else path.as_posix()
