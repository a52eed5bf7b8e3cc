"""What the user asked of `train`, checked before any work."""

from dataclasses import dataclass
from pathlib import Path

from nmt.corpus.reading import CorpusFiles
from nmt.errors import UsageError
from nmt.system.encodings import DefaultEncoding
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import SIZES
from nmt.training.plan.settings import SHAPE_KEYS, Overrides

DEFAULT_SEED = 1


@dataclass(frozen=True)
class TrainingOptions:
    corpus: CorpusFiles
    dev: CorpusFiles
    output: Path
    source_language: str | None
    target_languages: list[str]
    both_ways: bool
    mono: list[str]  # each a file, or LANG=FILE
    encoding: str
    budget: Budget | None
    size: str
    base: Path | None
    tokenizer: Path | None
    overrides: Overrides
    seed: int

    @property
    def check_arguments(self) -> list[str]:
        """The options with which `nmt check` reads the corpus. It takes only one target."""
        words = ["--from", self.source_language] if self.source_language else []
        words += ["--to", self.target_languages[0]] if self.target_languages else []
        for source, target in self.corpus.aligned:
            words += ["--src", str(source), "--tgt", str(target)]
        words += [word for path in self.corpus.corpora for word in ("--corpus", str(path))]
        named = not isinstance(self.encoding, DefaultEncoding)
        return [*words, "--encoding", self.encoding] if named else words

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
