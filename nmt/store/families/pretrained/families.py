"""What sets each pretrained family apart: its languages, and how it is told a direction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nmt.text.languages import base_language, closest_language, is_code, script_of
from nmt.tokenization.pretrained import Prompt

Stored = dict[str, Any]  # the content of config.json

# By config.json's model_type: the prefix of the names of transformers' classes.
CLASSES = {"t5": "T5", "m2m_100": "M2M100", "mbart": "MBart"}


@dataclass(frozen=True)
class Family:
    """A family with a tag in its vocabulary for each language."""

    name: str
    model_type: str
    tokenizer_class: str
    licence: str | None  # of the published models, for a folder that states none
    tag_pattern: str = ""  # its group is the language
    # A new language's tag, from {code}, {three_letters} and {script}.
    tag_layout: str = ""
    # Whether a tag opens both source and target. If not, the target's tag opens the source.
    tags_both_sides: bool = True

    def tags(self, pieces: Sequence[str]) -> dict[str, str]:
        """Return the tag of each language, by the language's code."""
        matches = filter(None, map(re.compile(self.tag_pattern).fullmatch, pieces))
        return {found[1]: found[0] for found in matches}

    def languages(self, stored: Stored, pieces: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the source and the target languages. A side that is not named to it has none."""
        codes = sorted(self.tags(pieces))
        return codes if self.tags_both_sides else [], codes

    def prompt(
        self, stored: Stored, pieces: Sequence[str], source: str | None, target: str | None
    ) -> Prompt:
        tags = self.tags(pieces)
        start, end = (
            tags.get(closest_language(code or "", list(tags)) or "", "")
            for code in (source, target)
        )
        return Prompt("", start, end) if self.tags_both_sides else Prompt(instruction=end)

    def additions(
        self, stored: Stored, pieces: Sequence[str], source: str, target: str
    ) -> tuple[Stored, list[str]]:
        """Return the config of a model that has this direction, and the tags that it must gain."""
        known = list(self.tags(pieces))
        named = (source, target) if self.tags_both_sides else (target,)
        new = [self._new_tag(code) for code in named if not closest_language(code, known)]
        return stored, list(dict.fromkeys(new))

    def _new_tag(self, code: str) -> str:
        language = base_language(code)
        from langcodes import Language

        three_letters = Language.get(language).to_alpha3()
        return self.tag_layout.format(
            code=language, three_letters=three_letters, script=script_of(code) or "Latn"
        )


class T5(Family):
    """It has no tags. Its config.json holds an instruction in English for each direction."""

    def tags(self, pieces: Sequence[str]) -> dict[str, str]:
        return {}

    def languages(self, stored: Stored, pieces: Sequence[str]) -> tuple[list[str], list[str]]:
        pairs = _instructions(stored)
        return sorted({source for source, _ in pairs}), sorted({target for _, target in pairs})

    def prompt(
        self, stored: Stored, pieces: Sequence[str], source: str | None, target: str | None
    ) -> Prompt:
        for (start, end), instruction in _instructions(stored).items():
            if closest_language(source or start, [start]) and closest_language(target or "", [end]):
                return Prompt(instruction.strip())
        return Prompt()

    def additions(
        self, stored: Stored, pieces: Sequence[str], source: str, target: str
    ) -> tuple[Stored, list[str]]:
        if self.prompt(stored, pieces, source, target).instruction:
            return stored, []
        codes = base_language(source), base_language(target)
        from langcodes import Language

        names = (Language.get(code).display_name() for code in codes)
        task = {"prefix": "translate {} to {}: ".format(*names)}
        tasks = (stored.get(_TASKS) or {}) | {"translation_{}_to_{}".format(*codes): task}
        return stored | {_TASKS: tasks}, []


_TASKS = "task_specific_params"


def _instructions(stored: Stored) -> dict[tuple[str, str], str]:
    instructions = {}
    for name, task in (stored.get(_TASKS) or {}).items():
        found = re.fullmatch(r"translation_(\w+)_to_(\w+)", name)
        if found and all(map(is_code, found.groups())):
            instructions[found[1], found[2]] = str(task["prefix"])
    return instructions


NLLB = Family(
    "NLLB-200",
    "m2m_100",
    "NllbTokenizer",
    "cc-by-nc-4.0",
    tag_pattern=r"([a-z]{3}_[A-Z][a-z]{3})",
    tag_layout="{three_letters}_{script}",
)
M2M100 = Family(
    "M2M-100",
    "m2m_100",
    "M2M100Tokenizer",
    "mit",
    tag_pattern=r"__([a-z]{2,3})__",
    tag_layout="__{code}__",
)
MBART50 = Family(
    "mBART-50",
    "mbart",
    "MBart50Tokenizer",
    None,
    tag_pattern=r"([a-z]{2,3})_[A-Z]{2}",  # the capitals are not always a real region
    tag_layout="{code}_XX",
)
MADLAD = Family(
    "MADLAD-400",
    "t5",
    "T5Tokenizer",
    "apache-2.0",
    tag_pattern=r"<2([a-z]{2,3}(?:_[A-Z][A-Za-z]{1,3}){0,2})>",
    tag_layout="<2{code}>",
    tags_both_sides=False,
)
PLAIN_T5 = T5("T5", "t5", "T5Tokenizer", None, tags_both_sides=False)

FAMILIES = NLLB, M2M100, MBART50, MADLAD, PLAIN_T5


def family_and_tags(stored: Stored, pieces: Sequence[str]) -> tuple[Family, list[str]] | None:
    """Two families can share an architecture, so the tags in the vocabulary tell them apart.

    A family's methods may be given these tags in place of all the pieces.
    """
    for family in FAMILIES:
        if family.model_type == stored["model_type"]:
            tags = list(family.tags(pieces).values())
            if tags or family is PLAIN_T5:
                return family, tags
    return None
