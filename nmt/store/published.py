"""Which published model to recommend for a pair of languages. Nothing here uses the network."""

import shlex
from dataclasses import dataclass

from nmt.errors import NmtError
from nmt.text.languages import base_language, closest_language

# In the order of their tokens' ids, which follow those of the model's vocabulary.
M2M100_LANGUAGES = (
    *("af", "am", "ar", "ast", "az", "ba", "be", "bg", "bn", "br", "bs", "ca", "ceb", "cs", "cy"),
    *("da", "de", "el", "en", "es", "et", "fa", "ff", "fi", "fr", "fy", "ga", "gd", "gl", "gu"),
    *("ha", "he", "hi", "hr", "ht", "hu", "hy", "id", "ig", "ilo", "is", "it", "ja", "jv", "ka"),
    *("kk", "km", "kn", "ko", "lb", "lg", "ln", "lo", "lt", "lv", "mg", "mk", "ml", "mn", "mr"),
    *("ms", "my", "ne", "nl", "no", "ns", "oc", "or", "pa", "pl", "ps", "pt", "ro", "ru", "sd"),
    *("si", "sk", "sl", "so", "sq", "sr", "ss", "su", "sv", "sw", "ta", "th", "tl", "tn", "tr"),
    *("uk", "ur", "uz", "vi", "wo", "xh", "yi", "yo", "zh", "zu"),
)
_T5_TARGETS = "de", "fr", "ro"
# OPUS-MT has a model from English to each of these, and one back.
_OPUS_MT_WITH_ENGLISH = (
    *("ar", "cs", "da", "de", "es", "fi", "fr", "hu", "id", "it", "nl", "ru", "sv", "uk", "vi"),
)


@dataclass(frozen=True)
class Published:
    name: str
    description: str


def recommended(source: str, target: str) -> Published:
    """Return the smallest published model that is known to have this direction."""
    start, end = base_language(source), base_language(target)
    if start == "en" and end in _T5_TARGETS:
        return Published("google-t5/t5-small", "240 MB, Apache-2.0")
    if any(
        one == "en" and other in _OPUS_MT_WITH_ENGLISH
        for one, other in ((start, end), (end, start))
    ):
        return Published(f"Helsinki-NLP/opus-mt-{start}-{end}", "300 MB")
    if all(closest_language(code, M2M100_LANGUAGES) for code in (source, target)):
        return Published("facebook/m2m100_418M", "1.9 GB, MIT licence")
    return Published(
        "facebook/nllb-200-distilled-600M",
        "2.5 GB, non-commercial use only; it has 200 languages, and `nmt train` can add yours",
    )


def recommendation(source: str, target: str, command: str = "nmt translate FILE") -> str:
    """Return advice that ends in `command`, with the options that name a suitable model."""
    model = recommended(source, target)
    options = shlex.join(["-m", model.name, "--from", source, "--to", target])
    advice = f"Try a published model, which is downloaded once ({model.description}):"
    return f"{advice}\n  {command} {options}"


class MissingLanguage(NmtError):
    """The model lacks a language of the direction that was asked for."""

    def __init__(self, problem: str, source: str | None, target: str | None) -> None:
        super().__init__(problem, source, target)
        self.problem, self.source, self.target = problem, source, target

    def __str__(self) -> str:
        return self.with_command("nmt translate FILE")

    def with_command(self, command: str) -> str:
        source, target = self.source or "en", self.target or "en"
        if base_language(source) == base_language(target):
            return f"{self.problem} Name both languages, with --from and --to."
        return f"{self.problem} {recommendation(source, target, command)}"
