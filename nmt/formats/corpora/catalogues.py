"""Read catalogues of both languages as a corpus, and pick out those of the wanted languages."""

import logging
import re
import struct
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import langcodes

from nmt.errors import NmtError
from nmt.formats.core.document import read_content, read_source
from nmt.formats.core.format import Holds, Languages
from nmt.formats.core.plurals import CATEGORIES, forms_of
from nmt.formats.core.reading import failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.core.units import State, Text, Unit
from nmt.formats.corpora.pairs import (
    CorpusOptions,
    MarkedPair,
    OtherLanguages,
    Pairs,
    Purpose,
    has_fixed_count,
    placed,
)
from nmt.formats.kinds import format_named, format_of, holds
from nmt.spans.marked import NOTHING, Marked
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import plain_name
from nmt.text.languages import (
    base_language,
    closest_language,
    code_of,
    is_code,
    language_of,
    same_language,
    same_variety,
    script_of,
)

log = logging.getLogger(__name__)

_MO_MAGIC = b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"
_SCRIPT_MODIFIERS = {"latin": "Latn", "cyrillic": "Cyrl"}  # as in gettext's sr@latin


class _Catalogue(NamedTuple):
    source_language: str | None
    target_language: str | None
    messages: Iterator[MarkedPair]  # parsed only when asked for, since most are not wanted


def is_catalogue(path: Path) -> bool:
    return _is_compiled(path) or holds(path) is Holds.BOTH_LANGUAGES


def _is_compiled(path: Path) -> bool:
    return plain_name(path).suffix.lower() in (".mo", ".gmo")


def read_catalogues(paths: Sequence[Path], options: CorpusOptions, name: str) -> Pairs:
    yield from pairs_of_messages(read_messages(paths, options, name), options, name)


def pairs_of_messages(messages: Iterable[MarkedPair], options: CorpusOptions, name: str) -> Pairs:
    """Yield the pairs of the messages that are translated and not fuzzy, and count the others."""
    left_out: Counter[str] = Counter()
    is_delivery = options.purpose is Purpose.DELIVERY
    for message in messages:
        if message.shortcoming and not is_delivery:
            left_out[message.shortcoming] += 1
            continue
        for pair in options.pairs_of(message):
            located = placed(pair, message.file, message.line)
            located.message = message if is_delivery else None
            yield located
    if left_out:
        counts = " and ".join(f"{count:,} {status}" for status, count in sorted(left_out.items()))
        log.info(f"{name}: left out {counts} {'entry' if left_out.total() == 1 else 'entries'}.")


def read_messages(paths: Sequence[Path], options: CorpusOptions, name: str) -> Iterator[MarkedPair]:
    """Return every message in the wanted direction, whatever its status.

    That may be from the catalogues' original language, into it, or between two translations.
    """
    catalogues = _Catalogues(paths, options, name)
    source, target = options.wanted_languages()
    original = catalogues.original(source, target)
    from_translation = source and not same_language(source, original) and catalogues.have(source)
    # `--to en` means the originals, and only `--to en-GB` a translation such as en_GB.po.
    into_original = target and same_language(target, original)
    if target and into_original and not same_variety(target, original):
        into_original = not catalogues.have_variety(target)
    if into_original or (from_translation and not target):
        source = source or catalogues.only_language("--from")
        messages = catalogues.messages(original, source)
        options.found(source, target or original)
        return (replace(each, source=each.target, target=each.source) for each in messages)
    target = target or catalogues.only_language("--to")
    if (
        source
        and catalogues.states_original
        and not (from_translation or same_language(source, original))
    ):
        raise OtherLanguages(f"{name} is translated from {original}, not {source}. Check --from.")
    messages = catalogues.messages(original, target)
    options.found(source or original, target)
    return (
        _joined(catalogues.messages(original, source), messages) if from_translation else messages
    )


class _Catalogues:
    """Knows each file's languages. The messages of all languages might not fit in memory."""

    def __init__(self, paths: Sequence[Path], options: CorpusOptions, name: str) -> None:
        self._encoding, self._name = options.encoding, name
        self._targets: dict[Path, set[str | None]] = {}
        self._originals: Counter[str] = Counter()
        for path in paths:
            try:
                found = list(_read(path, options.encoding))
            except NmtError:
                # Its fault matters only if it is wanted, and it will be raised again then.
                if not (language := _language_in_path(path)):
                    raise
                found = [_Catalogue(None, language, iter(()))]
            self._targets[path] = {each.target_language for each in found}
            self._originals.update(filter(None, (each.source_language for each in found)))
        self._languages = sorted({code for each in self._targets.values() for code in each if code})
        self.states_original = bool(self._originals)

    def original(self, *wanted: str | None) -> str:
        """Return a wanted language that some catalogues are translated from, else the commonest."""
        stated = [code for code, _ in self._originals.most_common()]
        matches = (closest_language(code, stated) for code in wanted if code)
        return next(filter(None, matches), stated[0] if stated else "en")  # as gettext assumes

    def have(self, language: str) -> bool:
        return closest_language(language, self._languages) is not None

    def have_variety(self, language: str) -> bool:
        return any(same_variety(language, code) for code in self._languages)

    def only_language(self, option: str) -> str | None:
        if len(set(map(_variety, self._languages))) > 1:
            raise NmtError(f"{self._contents}. Choose with {option}.")
        return min(self._languages, key=len, default=None)

    def messages(self, original: str, language: str | None) -> Iterator[MarkedPair]:
        wanted: set[str | None] = {*self._codes_for(language or "")}
        if len(wanted) == len(self._languages):
            wanted.add(None)  # with one language here, a catalogue that names none is in it
        chosen = [path for path, languages in self._targets.items() if languages & wanted]
        if len(chosen) < len(self._targets):
            share = f"{len(chosen):,} of {len(self._targets):,}"
            codes = ", ".join(sorted(filter(None, wanted)))
            log.info(f"{self._name}: reading the {share} catalogues that are in {codes}.")
        return (
            message
            for path in chosen
            for catalogue in _read(path, self._encoding)
            if catalogue.target_language in wanted
            and same_language(catalogue.source_language or original, original)
            for message in catalogue.messages
        )

    def _codes_for(self, language: str) -> list[str]:
        """For `de`, return `de` and `de-DE`; and `de-CH` only if there is neither."""
        if not self._languages:
            return []
        closest = closest_language(language, self._languages)
        if not closest:
            raise OtherLanguages(f"{self._contents}, and none into {language}. Check --to.")
        if exact := [code for code in self._languages if _variety(code) == _variety(language)]:
            return exact
        if script_of(closest) != script_of(language):
            log.warning(f"{self._name}: {closest} is in another script than {language} usually is.")
        return [code for code in self._languages if _variety(code) == _variety(closest)]

    @property
    def _contents(self) -> str:
        return f"{self._name} has translations into {', '.join(self._languages)}"


def _joined(sources: Iterable[MarkedPair], targets: Iterable[MarkedPair]) -> Iterator[MarkedPair]:
    """Pair the translations of the same messages into two languages."""
    by_key: dict[Hashable, MarkedPair] = {}
    for each in sources:
        by_key[each.key, each.source] = each
        by_key.setdefault((_own_key(each), each.source), each)
    for message in targets:
        keys = message.key, _own_key(message)
        found = next(filter(None, (by_key.get((key, message.source)) for key in keys)), None)
        if found and not found.shortcoming:
            yield replace(message, source=found.target)
        else:
            yield replace(message, target=NOTHING)


def _own_key(message: MarkedPair) -> tuple[Hashable, ...]:
    """Leave out the keys of its groups: an XLIFF `<file>` may be named for its language."""
    return message.key[-2:]


def language_of_catalogue(path: Path) -> str | None:
    """Return the one language that a catalogue translates into, or a template's own."""
    found = {each.target_language or each.source_language for each in _read(path, DEFAULT_ENCODING)}
    return found.pop() if len(found) == 1 else None


def paired_catalogues(source: Path, target: Path, options: CorpusOptions) -> Iterator[MarkedPair]:
    """Yield each message of `target`, with the text that `source` has for its key as its source."""
    start, end = options.wanted_languages()
    texts: dict[Hashable, tuple[Marked, int]] = {}  # each with its line
    for catalogue in _in_language(source, start, options.encoding):
        own = catalogue.target_language
        is_wanted = not (start and own) or same_language(start, own)
        is_original = same_language(start or own or "en", catalogue.source_language or "en")
        for message in catalogue.messages:
            if is_wanted and not message.shortcoming:
                text = message.target, message.line
            elif is_original or not own:
                text = message.source, message.line
            else:
                continue
            texts.setdefault((message.key[:-1], message.source), text)
            texts.setdefault(message.key, text)
            texts.setdefault((_own_key(message), message.source), text)
    for catalogue in _in_language(target, end, options.encoding):
        for message in catalogue.messages:
            # Two languages number their plural forms differently, so the original is asked first.
            found = texts.get((message.key[:-1], message.source)) or texts.get(message.key)
            found = found or texts.get((_own_key(message), message.source))
            if found:
                yield replace(message, source=found[0], source_line=found[1])
            else:
                yield replace(message, target=NOTHING)


def _in_language(path: Path, language: str | None, encoding: str) -> list[_Catalogue]:
    """Of a file that has several languages, return the part in `language`, or else the first."""
    parts = list(_read(path, encoding))
    codes = [each.target_language for each in parts if each.target_language]
    chosen = closest_language(language or "", codes) or next(iter(codes), None)
    return [each for each in parts if each.target_language in (chosen, None)]


def _variety(code: str) -> tuple[str | None, ...]:
    language = langcodes.Language.get(code)
    # Unicode takes a bare `pt` for Brazil's, but in software it is Portugal's.
    usual_region = "PT" if language.language == "pt" else language.maximize().territory
    return (
        base_language(code),
        script_of(code),
        language.territory or usual_region,
        language.private,
    )


def _read(path: Path, encoding: str) -> Iterator[_Catalogue]:
    format = format_of(path)  # which a compiled catalogue lacks
    source = read_source(path, format, encoding) if format else _decompiled(path)
    with failing_cleanly(source.name):
        stated = dict.fromkeys(source.format.languages(source))
    for languages in stated:
        target = _code(languages[1]) or _language_in_path(path)
        yield _Catalogue(_code(languages[0]), target, _messages(source, languages, target))


def _messages(source: Source, languages: Languages, target: str | None) -> Iterator[MarkedPair]:
    with failing_cleanly(source.name):
        for unit in read_units(replace(source, target_language=languages[1])).units():
            if unit.languages not in (None, languages):
                continue
            for text in (text for text in unit.texts if text.state is not State.KEPT):
                original = text.usual_source or text.source
                sides = original.marked, text.target.marked if text.target else NOTHING
                pair = unit.access_keys.pair_without_keys(*sides) if unit.access_keys else sides
                is_fuzzy = text.state is not State.TRANSLATED and not text.may_be_meant
                line = source.line(unit.start)
                is_fixed = has_fixed_count(_plural_category(text, unit, target), target)
                key = *unit.id, text.name
                yield MarkedPair(key, *pair, is_fuzzy, source.name, line, is_fixed, with_keys=sides)


def _plural_category(text: Text, unit: Unit, language: str | None) -> str:
    """Xcode names a plural's forms. gettext and Qt list those that some whole number takes."""
    if isinstance(text.name, tuple):
        return next((str(name) for name in text.name if name in CATEGORIES), "")
    forms = [name for name, counts in forms_of(language or "en").items() if counts]
    return forms[unit.texts.index(text)] if len(forms) == len(unit.texts) else ""


def _decompiled(path: Path) -> Source:
    """Return an MO file as the text of a PO file."""
    import polib

    content = read_content(path)
    try:
        if not content.startswith(_MO_MAGIC):
            raise ValueError("it does not begin as one does")
        if not content.endswith(b"\0"):
            raise ValueError("its last text is cut short")
        return Source(str(polib.mofile(content, wrapwidth=0)), str(path), format_named("po"))
    except (OSError, LookupError, ValueError, struct.error) as error:
        raise NmtError(f"{path} is not a whole MO file ({error}). Use its PO file.") from error


def _code(stated: str | None) -> str | None:
    """Return a language as a catalogue states it, such as `sr_RS.UTF-8@latin`, as a code."""
    found = re.fullmatch(r"([^.@_-]+)([^.@]*)(?:\.[^@]*)?(?:@([a-zA-Z]+))?", (stated or "").strip())
    if not found:
        return None
    script = _SCRIPT_MODIFIERS.get((found[3] or "").lower())
    code = "-".join(filter(None, [found[1], script])) + found[2].replace("_", "-")
    code = code_of(code) or ""
    if not is_code(code):
        return None
    # Any other modifier, as in ca@valencia or en@quot, makes a variety of its own.
    return f"{code}-x-{found[3][:8].lower()}" if found[3] and not script else code


def _language_in_path(path: Path) -> str | None:
    """Understand `de.po`, `app.de.xlf`, `de/app.po` and `de/LC_MESSAGES/app.mo`."""
    folder = path.absolute().parent
    folder = folder.parent if folder.name == "LC_MESSAGES" else folder
    stem = plain_name(path).stem
    for name in stem, folder.name:
        plain, at, modifier = name.partition("@")
        if language := language_of(Path(f"{plain}.txt")):
            return _code(language + at + modifier)
    return None
