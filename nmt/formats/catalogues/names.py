"""Tell from a file's path and content whether it holds an app's messages, and in what language."""

import re
from contextlib import suppress
from pathlib import Path

import regex

from nmt.errors import NmtError
from nmt.formats.catalogues import keyed
from nmt.formats.core.document import read_source
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.reading import read_units
from nmt.formats.kinds import format_of, head_of
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import plain_name
from nmt.text.languages import is_code, language_of, same_language

_CODE = r"(?P<code>[a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)"
_WHOLE_NAME = re.compile(r"(?P<code>[a-z]{2,3}(?:[-_][a-zA-Z]{4})?(?:[-_](?:[a-zA-Z]{2}|\d{3}))?)")
_END_OF_NAME = re.compile(rf"[._-]{_CODE}$")
_ANDROID = re.compile(r"values(?:-(?P<code>[a-z]{2,3}(?:-r[A-Z]{2})?|b(?:\+\w+)+))?")
_LOCALE_NAME = re.compile(
    r"(?i)(?<![a-z])(?:locales?|i18n|l10n|intl|lang(?:s|uages)?|translations?|messages|strings|nls"
    r"|labels|bundle)(?![a-z])"
)
_PROSE = regex.compile(r"\W*+[\p{Lu}\p{Lo}][\p{Ll}\p{Lo}\p{M}]*+(?:[ .!?:…]|$)|\S+ \S+ \S")
_FEWEST_MESSAGES = 3  # in a file whose path says nothing


def is_keyed(path: Path) -> bool:
    """A .json file may also be a corpus in JSON lines, whose first line is a whole record."""
    format = format_of(path)
    if not (format and format.holds is Holds.ONE_LANGUAGE and path.is_file()):
        return False
    return format.name != "json" or not re.match(r'\W*?(?:\[|\{.*\}\s*\n\s*\{")', head_of(path))


def language_and_family(path: Path, *known: str | None) -> tuple[str | None, Path]:
    """Return the language in a file's path, and the path that its translations share with it.

    `values-de/strings.xml`, `de.lproj/App.strings`, `de/common.json` and `app_de.arb` are all `de`.
    A code of three letters counts only if it is among `known`, since `app` and `src` are codes too.
    """
    path = plain_name(path.absolute())
    language, folder = folder_language(path.parent, *known)
    if language or folder != path.parent:
        return language, folder / path.name
    whole = _WHOLE_NAME.fullmatch(path.stem)
    found = whole if whole and _language(whole, known) else _END_OF_NAME.search(path.stem)
    if found and (language := _language(found, known)):
        return language, path.with_name(path.stem[: found.start()] + path.suffix)
    return None, path


def folder_language(folder: Path, *known: str | None) -> tuple[str | None, Path]:
    """Return a folder's language and family. `values` and `Base.lproj` have only a family."""
    name = folder.name.removesuffix(".lproj")
    found = _ANDROID.fullmatch(name) or _WHOLE_NAME.fullmatch(name)
    language = _language(found, known) if found else None
    return language, folder.with_name("*") if language or name in ("values", "Base") else folder


def _language(found: re.Match[str], known: tuple[str | None, ...]) -> str | None:
    code = re.sub(r"-r(?=[A-Z])|[+_]", "-", (found["code"] or "").removeprefix("b+"))
    if code in ("in", "to") and found.re is not _ANDROID:  # more often words than languages
        return None
    is_wanted = any(same_language(code, each) for each in known if each)
    return code if is_code(code) and (is_wanted or re.match("..(?:-|$)|fil$", code)) else None


def language_of_side(path: Path) -> str | None:
    """Return the language in the name of one side of a corpus, be it lines or messages."""
    if path.is_dir():
        return folder_language(path.absolute())[0]
    return language_and_family(path)[0] if is_keyed(path) else language_of(path)


def holds_messages(path: Path, format: Format, language: str | None) -> bool:
    """Return whether a keyed file that was found in a folder holds messages in `language`."""
    named, _ = language_and_family(path, language)
    if named and language and not same_language(named, language):
        return False
    is_meant = bool(named or not format.may_hold_settings or path.suffix == ".arb")
    is_meant |= any(map(_LOCALE_NAME.search, path.absolute().parts[-3:]))
    with suppress(NmtError):  # if it is meant for translation, its fault is reported in its turn
        reading = read_units(read_source(path, format, DEFAULT_ENCODING))
        root, texts = reading.root, [unit.source for unit in reading.units()]
        if is_meant or any(node.key == keyed.LANGUAGE_KEY for node in root.children or ()):
            return bool(texts)
        leaves = [at for at, node in root.walk() if node.children is None and not node.is_optional]
        has_records = any(isinstance(key, int) for at in leaves for key in at[:-1])
        prose = sum(bool(_PROSE.match(text)) for text in texts)
        is_all_text = len(texts) >= max(0.9 * len(leaves), _FEWEST_MESSAGES)
        return is_all_text and prose >= 0.7 * len(texts) and not has_records
    return is_meant
