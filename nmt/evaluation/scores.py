"""BLEU, chrF and chrF++, by sacreBLEU.

Any sample of lines can be scored from their counts. sacreBLEU has two private methods for that,
which its own significance tests use. A test holds the result equal to its public functions.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmt.evaluation.tokenizers import usual_tokenizer

METRICS = {"bleu": "BLEU", "chrf": "chrF", "chrf_plus_plus": "chrF++"}

# A (lines, counts) table for each metric. BLEU's rows begin with hypothesis and reference length.
Counts = dict[str, NDArray[np.float64]]


class Scorer:
    """Scores any number of systems against the same references, which stay as they are written."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        language: str | None,
        tokenizer: str | None = None,
        lowercase: bool = False,
    ) -> None:
        """`references` has one list of lines for each reference translation."""
        self._lines = len(references[0])
        # A blank reference beside a real one counts as missing. Passed as "", it would cancel
        # the brevity penalty.
        present = [
            [line if line.strip() or not "".join(row).strip() else None for line in row]
            for row in zip(*references, strict=True)
        ]
        columns = list(zip(*present, strict=True))
        self.tokenizer = tokenizer or usual_tokenizer(language, references[0])
        self._several = len(columns) > 1
        self._metrics: dict[str, BLEU | CHRF] = {
            "bleu": BLEU(lowercase, force=True, tokenize=self.tokenizer, references=columns),
            # With one reference, `count` takes chrF's counts from those of chrF++, and the
            # signature needs only one line.
            "chrf": CHRF(
                lowercase=lowercase, references=columns if self._several else [columns[0][:1]]
            ),
            "chrf_plus_plus": CHRF(word_order=2, lowercase=lowercase, references=columns),
        }

    def count(self, hypotheses: Sequence[str]) -> Counts:
        """Return each metric's counts line by line, so that any subset of lines can be scored."""
        if len(hypotheses) != self._lines:
            # sacreBLEU would score the lines that pair up, with no warning.
            raise ValueError(f"{len(hypotheses)} hypotheses for {self._lines} references")

        def table(metric: BLEU | CHRF) -> NDArray[np.float64]:
            return np.array(metric._extract_corpus_statistics(hypotheses, None), dtype=np.float64)

        counts = {name: table(self._metrics[name]) for name in ("bleu", "chrf_plus_plus")}
        # With several references, chrF and chrF++ may each choose a different one.
        characters = counts["chrf_plus_plus"][:, : 3 * CHRF.CHAR_ORDER]
        return counts | {"chrf": table(self._metrics["chrf"]) if self._several else characters}

    def value(self, metric: str, counts: NDArray[np.float64]) -> float:
        """Return the score of lines whose counts add up to `counts`."""
        found = self._metrics[metric]._compute_score_from_stats(counts.astype(int).tolist())
        return float(found.score)

    def signature(self, metric: str) -> str:
        return str(self._metrics[metric].get_signature())
