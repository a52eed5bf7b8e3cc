"""Tell which of the served languages a text is in."""

from collections.abc import Sequence
from statistics import fmean

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from nmt.server.models import UNNAMED
from nmt.text.languages import closest_language

SAMPLE_CHARACTERS = 1_000  # more tell no more


class Detector:
    """py3langid knows 139 languages, but a model trained here is often for one that it lacks.

    Such a language is taken to be as likely as the average language that is not served. So it wins
    when no served language that py3langid knows fits the text better than a stranger would.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        labels = self._identifier.labels
        self._labels = {
            code: None if code == UNNAMED else closest_language(code, labels) for code in languages
        }

    def ranked(self, text: str) -> list[tuple[str, float]]:
        """Return each language with its probability, if the text is in one of them; best first."""
        likelihoods = dict(self._identifier.rank(text[:SAMPLE_CHARACTERS]))
        served = {*self._labels.values()}
        strangers = [value for label, value in likelihoods.items() if label not in served]
        stranger = fmean(strangers or [0])
        scores = {code: likelihoods.get(label, stranger) for code, label in self._labels.items()}
        # The text may be in none of them, which is one more language that py3langid may lack.
        total = sum(scores.values()) + (stranger if None not in served else 0)
        ranking = sorted(scores.items(), key=lambda entry: -entry[1])
        return [(code, score / total if total else 0.0) for code, score in ranking]
