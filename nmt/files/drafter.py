"""What makes a file's drafts: the model, with the pairs that lead it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nmt.files.options import FileOptions
from nmt.files.records import digest
from nmt.spans.marked import Marked
from nmt.translating.pipeline import OnLinesDone, Pipeline
from nmt.translating.results import Translation

Pair = tuple[Marked, Marked]


@dataclass(frozen=True)
class Drafter:
    pipeline: Pipeline
    options: FileOptions
    digest: str  # of the model and the glossary
    own_pairs: str = ""  # a digest of one file's own translations, if they lead

    @property
    def has_memory(self) -> bool:
        return self.pipeline.memory is not None

    def led_by(self, pairs: Sequence[Pair]) -> "Drafter":
        """Return a drafter for one file. This one stays as it is, so no other file is led."""
        if not pairs:
            return self
        whole = digest(ascii([(side.text, side.spans) for pair in pairs for side in pair]))
        return replace(self, pipeline=self.pipeline.with_pairs(pairs), own_pairs=whole)

    def lead_of(self, texts: Sequence[Marked]) -> str:
        """Return a digest of the pairs that would match or lead these texts, if any would."""
        leads = self.pipeline.lead_digests(texts) if texts else []
        return digest(" ".join(leads)) if any(leads) else ""

    def translate_texts(
        self, texts: Sequence[Marked], progress: OnLinesDone = None
    ) -> list[Translation]:
        beam, n_best = self.options.beam, self.options.n_best or 1
        return self.pipeline.translate_texts(texts, beam, n_best, progress)

    def translate_lines(self, lines: Sequence[str], progress: OnLinesDone) -> list[Translation]:
        beam, n_best = self.options.beam, self.options.n_best or 1
        return self.pipeline.translate_lines(lines, beam, n_best, progress)
