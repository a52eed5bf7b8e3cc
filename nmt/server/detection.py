"""Tell which of the served languages a text is in."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from nmt.server.models import UNNAMED
from nmt.text.languages import closest_language, script_of

SAMPLE_CHARACTERS = 1_000  # more tell no more


class Detector:
    """py3langid knows 139 languages, but a model trained here is often for one that it lacks.

    Such a language is taken to be as likely as the average language that is not served. So it wins
    when no served language that py3langid knows fits the text better than that.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        labels = self._identifier.labels
        self._labels = {
            code: None if code == UNNAMED else closest_language(code, labels) for code in languages
        }
        # It has one label for all the scripts and regions of a language. The usual one is first.
        self._varieties: dict[str, list[str]] = {}
        for code, label in self._labels.items():
            if label:
                self._varieties.setdefault(label, []).append(code)
        for label, codes in self._varieties.items():
            if usual := closest_language(label, codes):
                codes.insert(0, codes.pop(codes.index(usual)))

    def ranked(self, text: str) -> list[tuple[str, float]]:
        """Return each language with the probability that the text is in it, best first."""
        text = text[:SAMPLE_CHARACTERS]
        likelihoods = dict(self._identifier.rank(text))
        served = {*self._labels.values()}
        average = fmean(
            [value for label, value in likelihoods.items() if label not in served] or [0]
        )
        scores = {code: likelihoods.get(label, average) for code, label in self._labels.items()}
        for codes in self._varieties.values():
            if len(codes) > 1:
                _, *others = sorted(codes, key=lambda code: -_letters_in_script(text, code))
                scores |= dict.fromkeys(others, 0)
        # The text may be in none of them, which is one more language that py3langid may lack.
        total = sum(scores.values()) + (average if None not in served else 0)
        ranking = sorted(scores.items(), key=lambda entry: -entry[1])
        return [(code, score / total if total else 0.0) for code, score in ranking]


def _letters_in_script(text: str, code: str) -> int:
    with suppress(regex.error):  # Unicode has no script Hans or Hant, but one for both
        return len(regex.findall(rf"\p{{Script={script_of(code)}}}", text))
    return 0
