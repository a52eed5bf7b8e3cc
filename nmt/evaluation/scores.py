"""BLEU and chrF, by sacreBLEU, with the tokenizer that suits the language."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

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
# Language, its script, and the share of letters that decides. Japanese is partly in Han.
_SCRIPTS = (("ko", "[가-힯]", 0.3), ("ja", "[぀-ヿ]", 0.1), ("zh", "[㐀-鿿]", 0.3))


@dataclass(frozen=True)
class Score:
    score: float
    signature: str


@dataclass(frozen=True)
class Scores:
    bleu: Score
    chrf: Score
    length_ratio: float  # hypothesis over reference, in BLEU's words


class Scorer:
    """Scores any number of systems against the same references, which stay as they are written."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None) -> None:
        """`references` has one list of lines for each reference translation."""
        self._lines = len(references[0])
        # A blank beside a real reference is a missing one. As "" it would lift the brevity penalty.
        present = [
            [line if line.strip() or not "".join(row).strip() else None for line in row]
            for row in zip(*references, strict=True)
        ]
        columns = list(zip(*present, strict=True))
        language = base_language(language) if language else _language_by_script(references[0])
        try:
            self._bleu = BLEU(tokenize=_TOKENIZERS.get(language), force=True, references=columns)
        except RuntimeError:
            log.warning(
                "BLEU counts characters here. For the usual word-based score, run: pip install "
                f'"sacrebleu[{language}]"'
            )
            self._bleu = BLEU(tokenize="char", force=True, references=columns)
        self._chrf = CHRF(references=columns)

    def score(self, hypotheses: Sequence[str]) -> Scores:
        if len(hypotheses) != self._lines:
            # sacreBLEU would score the lines that pair up, in silence.
            raise ValueError(f"{len(hypotheses)} hypotheses for {self._lines} references")
        bleu = self._bleu.corpus_score(hypotheses, None)
        chrf = self._chrf.corpus_score(hypotheses, None)
        return Scores(
            Score(bleu.score, str(self._bleu.get_signature())),
            Score(chrf.score, str(self._chrf.get_signature())),
            bleu.ratio,
        )


def _language_by_script(lines: Sequence[str]) -> str:
    text = "".join(lines)
    letters = sum(map(str.isalpha, text))
    found = (
        code for code, script, share in _SCRIPTS if len(re.findall(script, text)) > share * letters
    )
    return next(found, "")
