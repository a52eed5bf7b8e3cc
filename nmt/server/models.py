"""The directions that a server offers, and a translator for each."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from langcodes import Language

from nmt.errors import NmtError
from nmt.server.limits import Refusal
from nmt.text.languages import closest_language, is_code, is_in_another_script
from nmt.translator import Translator

log = logging.getLogger(__name__)

UNNAMED = "und"  # ISO 639's code for a language that is not stated. Any code stands for it.

# The codes that LibreTranslate and its clients use, where the standard does not lead to them.
_CLIENTS_CODES = {"pob": "pt-BR", "pbt": "ps", "twi": "tw", "nob": "nb", "tgl": "tl"}
_OLD_LIBRETRANSLATE_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}
MOST_LOADED = 32  # translators. Those of one model share its weights.

Direction = tuple[str, str]


@dataclass(frozen=True)
class Model:
    name: str
    directions: list[Direction]
    load: Callable[[Direction], Translator]
    own_codes: dict[str, str] = field(default_factory=dict)  # for each that is listed


class Models:
    """Where several models have a direction, the first of them translates it."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models: dict[Direction, Model] = {}
        self._own_codes: dict[str, str] = {}
        for model in models:
            self._own_codes = model.own_codes | self._own_codes
            if self._models.keys() >= {*model.directions}:
                log.warning(f"{model.name} is not used: earlier models have all its directions.")
            self._models |= {each: model for each in model.directions if each not in self._models}
        self.directions = list(self._models)
        # Each language, with those that it is translated into.
        self.targets: dict[str, list[str]] = {code: [] for pair in self._models for code in pair}
        for source, target in self._models:
            self.targets[source].append(target)
        # A model that is not told its source, such as MADLAD-400, translates from each of them.
        from_any = self.targets.get(UNNAMED, [])
        for source in self.targets.keys() - {UNNAMED}:
            others = (target for target in from_any if target != source)
            self.targets[source] = list(dict.fromkeys([*self.targets[source], *others]))
        self._loaded: dict[Direction, Translator] = {}
        self._loading = asyncio.Lock()
        self.language = lru_cache(1024)(self._language)

    def load(self, directions: Iterable[Direction]) -> None:
        """Load these now, so that a mistake in their files shows now. Others load on demand."""
        for direction in directions:
            if direction in self._models and direction not in self._loaded:
                self._loaded[direction] = self._models[direction].load(direction)

    @property
    def loaded(self) -> list[tuple[Direction, Translator]]:
        return list(self._loaded.items())

    def _language(self, asked: str) -> str:
        """Return the served language that a client's code means: `de` for `de-AT` or `deu`."""
        named = [code for code in self.targets if code != UNNAMED]
        if asked in named:
            return asked
        if (usual := clients_code(asked)) in named and not is_in_another_script(asked, usual):
            return usual
        code = _OLD_LIBRETRANSLATE_CODES.get(asked, asked)
        found = closest_language(code, named)
        if found and not is_in_another_script(code, self.own_code(found)):
            return found
        if UNNAMED in self.targets:
            return UNNAMED
        raise NmtError(f"{asked} is not supported. /languages lists those that are.")

    def own_code(self, language: str) -> str:
        """Return the model's code, which says more: `crh` suggests Cyrillic, but is `crh_Latn`."""
        return self._own_codes.get(language, language)

    def direction_named(self, source: str, target: str) -> Direction | None:
        """Return the served direction that a client's codes name, if there is one."""
        with suppress(NmtError):
            return self._serving(self.language(source), self.language(target))
        return None

    def sources(self, target: str) -> list[str]:
        return [source for source in self.targets if self._serving(source, target)]

    def _serving(self, source: str, target: str) -> Direction | None:
        choices = product((source, UNNAMED), (target, UNNAMED))
        return next(filter(self._models.__contains__, choices), None)

    def direction(self, source: str, target: str) -> Direction | None:
        """Return None for a language into itself, which LibreTranslate answers with a copy."""
        if source == target != UNNAMED and (source, target) not in self._models:
            return None
        if not (direction := self._serving(source, target)):
            raise NmtError(
                f"{name_of(target)} ({target}) is not available as a target language from "
                f"{name_of(source)} ({source}). /languages lists those that are."
            )
        return direction

    async def translator(self, direction: Direction) -> Translator:
        if direction not in self._loaded:
            async with self._loading:
                if direction not in self._loaded:
                    self._loaded[direction] = await asyncio.to_thread(self._load_late, direction)
        self._loaded[direction] = self._loaded.pop(direction)  # the most recently used comes last
        if len(self._loaded) > MOST_LOADED:
            del self._loaded[next(iter(self._loaded))]
        return self._loaded[direction]

    def _load_late(self, direction: Direction) -> Translator:
        try:
            return self._models[direction].load(direction)
        except NmtError as error:  # which is about the operator's files, and is not for a client
            log.error(error)
            raise Refusal(500, "This direction cannot be loaded. The log says why.") from error


def clients_code(code: str) -> str:
    """Return `ps` for NLLB's `pbt_Arab`, or "" if clients have no other code for the language."""
    return _CLIENTS_CODES.get(re.split("[-_]", code)[0].lower(), "")


@lru_cache(1024)
def name_of(code: str) -> str:
    is_exact = code in _CLIENTS_CODES.values()  # langcodes would call Twi Akan
    return Language.get(code, normalize=not is_exact).display_name() if is_code(code) else code
