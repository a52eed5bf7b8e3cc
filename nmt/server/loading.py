"""Load the models to serve, and give each direction its glossaries and memories."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from langcodes import standardize_tag

from nmt.corpus.reading import read_corpus
from nmt.engines.engine import open_engine
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pair, Purpose
from nmt.server.models import MOST_LOADED, UNNAMED, Direction, Model, Models, clients_code
from nmt.store.aids import read_aids
from nmt.store.config import ModelConfig
from nmt.store.finding import open_model
from nmt.system.files import PathLike
from nmt.text.languages import base_language, closest_language, is_code
from nmt.translating.glossary import Glossary, read_glossary
from nmt.translating.memory import TranslationMemory
from nmt.translator import Translator

log = logging.getLogger(__name__)

_NO_LANGUAGE = "zxx"  # ISO 639's code for none at all, so no file has a column for it
_MOST_LISTED = 12


@dataclass(frozen=True)
class LoadOptions:
    """The options of `nmt translate` that apply to every model."""

    glossaries: list[Path]
    memories: list[Path]
    encoding: str
    engine: str
    device: str
    threads: int | None


def load_models(given: Sequence[PathLike], loading: LoadOptions) -> Models:
    """With no model given, load the starter."""
    names: list[PathLike | None] = [*given] or [None]
    folders = [open_model(name) for name in names]
    offered = [_directions_of(folder.config) for folder in folders]
    files = _GlossariesAndMemories(loading, [direction for own in offered for direction in own])

    def model(index: int) -> Model:
        folder, own_codes = folders[index], offered[index]
        directions = list(own_codes)
        first = folder.for_languages(*own_codes[directions[0]])
        engine = open_engine(loading.engine, first, loading.device, loading.threads)

        def load(direction: Direction) -> Translator:
            chosen = folder.for_languages(*own_codes[direction])
            shared = engine.with_tokenizer(chosen.load_tokenizer())
            aids = read_aids(chosen.path, chosen.config)
            return Translator(chosen.config, shared, *files.read(direction), aids=aids)

        name = str(names[index] or "The starter")
        if len(directions) > _MOST_LISTED:
            log.info(f"{name} translates in {len(directions):,} directions.")
        elif given:
            log.info(f"{name} translates {', '.join(map(' to '.join, directions))}.")
        sides = (zip(listed, own, strict=True) for listed, own in own_codes.items())
        return Model(name, directions, load, {code: own for s in sides for code, own in s if own})

    models = Models([model(index) for index in range(len(folders))])
    if len(models.directions) > MOST_LOADED:
        models.load([models.directions[0], *files.stated_directions(models)])
        return models
    models.load(models.directions)
    if files.unused:
        raise NmtError(
            f"{files.unused[0]} has none of the directions that are served. Check its languages."
        )
    return models


def _directions_of(config: ModelConfig) -> dict[Direction, tuple[str | None, str | None]]:
    """Map each direction, as clients know it, to the model's own codes for it."""
    sources = _standard_codes(config.source_languages)  # which takes a second for 200 languages
    is_same = config.target_languages == config.source_languages
    targets = sources if is_same else _standard_codes(config.target_languages)
    pairs = [(each.source, each.target) for each in config.directions]
    if not pairs:
        starts: list[str | None] = [*config.source_languages] or [None]
        starts.sort(key=lambda code: sources[code] != "en")  # the first is the page's default
        ends: list[str | None] = [*config.target_languages] or [None]
        pairs = list(product(starts, ends))
        pairs = [pair for pair in pairs if sources[pair[0]] != targets[pair[1]]] or pairs
    return {(sources[source], targets[target]): (source, target) for source, target in pairs}


def _standard_codes(codes: Sequence[str]) -> dict[str | None, str]:
    """Map a model's own codes to those that clients know: `deu_Latn` to `de`."""
    standard: dict[str | None, str] = {None: UNNAMED}
    usual = Counter([*codes, *map(clients_code, codes)])
    renamed = {code: new for code in codes if (new := clients_code(code)) and usual[new] == 1}
    others = [code for code in codes if code not in renamed]
    bases = Counter(map(base_language, others))
    for code in others:
        short = standardize_tag(code, macro=True) if len(code) > 2 and is_code(code) else code
        if re.fullmatch("[a-z]+-[A-Z][a-z]{3}", short) and bases[base_language(code)] == 1:
            short = base_language(code)  # its only script need not be named
        is_unambiguous = short == code or closest_language(short, others) == code
        standard[code] = short if is_unambiguous and short not in renamed.values() else code
    standard.update(renamed.items())
    return standard


def _languages_or_none(direction: Iterable[str]) -> tuple[str | None, str | None]:
    source, target = (None if code == UNNAMED else code for code in direction)
    return source, target


class _GlossariesAndMemories:
    """Gives each direction the files that are in its languages."""

    def __init__(self, loading: LoadOptions, directions: list[Direction]) -> None:
        self._loading, self._directions = loading, directions
        self.unused = [*loading.glossaries, *loading.memories]

    def read(self, direction: Direction) -> tuple[Glossary | None, TranslationMemory | None]:
        glossaries, memories = (
            [path for path in paths if self._applies(path, direction, purpose)]
            for paths, purpose in (
                (self._loading.glossaries, Purpose.GLOSSARY),
                (self._loading.memories, Purpose.MEMORY),
            )
        )
        self.unused = [path for path in self.unused if path not in glossaries + memories]
        if names := ", ".join(map(str, glossaries + memories)):
            log.info("From {} to {}, using {}.".format(*direction, names))
        options = self._options(direction)
        return (
            read_glossary(glossaries, options) if glossaries else None,
            TranslationMemory(memories, options) if memories else None,
        )

    def stated_directions(self, models: Models) -> Iterator[Direction]:
        """Yield the direction of each file that has just two languages."""
        for path in [*self._loading.glossaries, *self._loading.memories]:
            options = self._options((UNNAMED, UNNAMED), Purpose.GLOSSARY)
            with suppress(NmtError):  # any real fault is found when a direction reads the file
                read_corpus(path, options)
                if options.source_language and options.target_language:
                    source = models.language(options.source_language)
                    yield source, models.language(options.target_language)

    def _applies(self, path: Path, direction: Direction, purpose: Purpose) -> bool:
        """A side whose language the file does not state is taken to be the first direction's.

        To tell such a side, the file is asked for a language that no file has. A side that states
        its language then gives no pairs.
        """
        if len(self._directions) == 1:
            return True

        def pairs(source: str, target: str) -> Iterable[Pair]:
            try:
                return read_corpus(path, self._options((source, target), purpose))
            except OtherLanguages:
                return ()

        source, target = (_NO_LANGUAGE if code == UNNAMED else code for code in direction)
        if not (found := pairs(source, target)):
            return False
        if purpose is Purpose.GLOSSARY and all(one == other for one, other in found):
            return True  # terms to keep as they are, in any language
        first = self._directions[0]
        return not (
            (direction[0] != first[0] and pairs(_NO_LANGUAGE, target))
            or (direction[1] != first[1] and pairs(source, _NO_LANGUAGE))
        )

    def _options(self, direction: Direction, purpose: Purpose = Purpose.CORPUS) -> CorpusOptions:
        source, target = _languages_or_none(direction)
        return CorpusOptions(None, None, self._loading.encoding, source, target, purpose=purpose)
