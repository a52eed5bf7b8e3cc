"""BLEU, chrF and chrF++, by sacreBLEU, with the tokenizer that suits the language.

Any sample of lines can be scored from their counts. sacreBLEU has two private methods for that,
which its own significance tests use. A test holds the result equal to its public functions.
"""

import logging
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmt.text.languages import base_language

log = logging.getLogger(__name__)

_TOKENIZERS = {
    "zh": "zh",
    "yue": "zh",
    "lzh": "zh",
    "wuu": "zh",
    "ja": "ja-mecab",
    "ko": "ko-mecab",
}
# A language, its script, and the share of letters in that script above which a text is taken to
# be in it. Japanese is partly written in Han, so it comes before Chinese.
_SCRIPTS = (("ko", "[가-힯]", 0.3), ("ja", "[぀-ヿ]", 0.1), ("zh", "[㐀-鿿]", 0.3))


METRICS = {"bleu": "BLEU", "chrf": "chrF", "chrf_plus_plus": "chrF++"}

# A (lines, counts) table for each metric. BLEU's rows begin with hypothesis and reference length.
Counts = dict[str, NDArray[np.float64]]


class Scorer:
    """Scores any number of systems against the same references, which stay as they are written."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None) -> None:
        """`references` has one list of lines for each reference translation."""
        self._lines = len(references[0])
        # A blank reference beside a real one counts as missing. Passed as "", it would cancel
        # the brevity penalty.
        present = [
            [line if line.strip() or not "".join(row).strip() else None for line in row]
            for row in zip(*references, strict=True)
        ]
        columns = list(zip(*present, strict=True))
        language = base_language(language or "")
        if language not in _TOKENIZERS:  # test.ch and test.tw are seldom Chamorro and Twi
            language = _language_by_script(references[0])
        try:
            bleu = BLEU(tokenize=_TOKENIZERS.get(language), force=True, references=columns)
        except RuntimeError:
            log.warning(
                "BLEU counts characters here. For the usual word-based score, run: pip install "
                f'"sacrebleu[{language}]"'
            )
            bleu = BLEU(tokenize="char", force=True, references=columns)
        self._several = len(columns) > 1
        self._metrics: dict[str, BLEU | CHRF] = {
            "bleu": bleu,
            # With one reference, `count` takes chrF's counts from those of chrF++, and the
            # signature needs only one line.
            "chrf": CHRF(references=columns if self._several else [columns[0][:1]]),
            "chrf_plus_plus": CHRF(word_order=2, references=columns),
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


def _language_by_script(lines: Sequence[str]) -> str:
    text = "".join(lines)
    letters = sum(map(str.isalpha, text))
    found = (
        code for code, script, share in _SCRIPTS if len(re.findall(script, text)) > share * letters
    )
    return next(found, "")
