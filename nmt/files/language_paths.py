"""Fill in `{lang}` in a path, with the language's code as that path's platform spells it."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from nmt.errors import UsageError
from nmt.formats.core.locales import (
    Code,
    by_region,
    for_android,
    for_android_as_it_is,
    for_apple,
    for_gettext,
    parse_code,
)
from nmt.system.files import PathLike
from nmt.text.languages import base_language, code_of, is_code, same_language

LANGUAGE_MARK = "{lang}"

# By a pattern that the path matches. Any other has the code as the web does, such as `pt-BR`.
_PLATFORMS: dict[str, Callable[[Code], str]] = {
    r"(?:values|raw|xml)-\{lang\}": for_android,
    r"\{lang\}\.lproj": for_apple,
    r"LC_MESSAGES|\.po$": for_gettext,
    r"_locales[/\\]\{lang\}|\.ts$": lambda code: by_region(code).joined("_"),  # Chrome and Qt
    r"\.(?:arb|properties)$": lambda code: code.joined("_"),
}


def fill_in_language(template: PathLike, language: str | None) -> str:
    """Where the path exists under another spelling of the same code, that is the one."""
    if LANGUAGE_MARK not in (path := os.fspath(template)):
        return path
    if not language:
        raise UsageError(f"{path} has {LANGUAGE_MARK}, but no language is known. Give --to.")
    return _choose(path, language, os.path.exists)


def require_path_for_each(template: str, languages: Sequence[str]) -> None:
    """Two codes may be spelled alike, as `zh-CN` and `zh-Hans` are for gettext."""
    writers: dict[str, str] = {}
    for language in languages if LANGUAGE_MARK in template else ():
        path = _choose(template, language, lambda each: each in writers or os.path.exists(each))
        if (first := writers.setdefault(path, language)) != language:
            raise UsageError(
                f"--to {first} and --to {language} would both write {path}. Leave one out."
            )


def _choose(template: str, language: str, exists: Callable[[str], bool]) -> str:
    paths = [template.replace(LANGUAGE_MARK, code) for code in _spellings(template, language)]
    return next(filter(exists, paths), paths[0])


def fill_in_model(model: PathLike, language: str | None) -> PathLike:
    """A model of a language serves its varieties too: `en-pt` does for `pt-BR`."""
    if LANGUAGE_MARK not in os.fspath(model):
        return model
    own = fill_in_language(model, language)
    if os.path.exists(own) or not language:
        return own
    return fill_in_language(model, base_language(code_of(language) or language))


def outputs_of_any_language(template: PathLike, source_language: str | None) -> list[Path]:
    """Return the folders that `docs/{lang}` stands for, so that none is taken for a source.

    Most names of three letters, such as `img`, are some language's code too, so such a folder
    counts only if it has records in it.
    """
    parts = os.path.normpath(template).split(LANGUAGE_MARK)
    pattern = re.compile("(.+)".join(map(re.escape, parts)))

    def is_output(folder: str) -> bool:
        code = match[1] if (match := pattern.fullmatch(folder)) else ""
        if is_code(code) and same_language(code, source_language or ""):
            return False
        is_named = bool(re.match(r"[a-z]{2}(?:[-_]|$)", code)) and is_code(code)
        may_be_code = re.match(r"(?:b\+)?[a-z]{2,3}(?:[-_+@]|$)", code)
        return is_named or bool(may_be_code and any(Path(folder).rglob(".*.nmt")))

    found = glob.glob("*".join(map(glob.escape, parts))) if len(parts) > 1 else []
    return [Path(path) for path in sorted(found) if os.path.isdir(path) and is_output(path)]


def _spellings(path: str, language: str) -> list[str]:
    """Return the ways to spell a language's code, with that of the path's platform first."""
    tag = code_of(language) or language
    if not (code := parse_code(tag)):
        return [tag]
    own = (spell(code) for pattern, spell in _PLATFORMS.items() if re.search(pattern, path))
    plain = [code.joined("-"), tag, code.joined("_"), code.joined("-").lower()]
    # Only Java shares Android's old codes. Elsewhere, a folder `in` is not Indonesian.
    spellers = [
        s for s in _PLATFORMS.values() if s is not for_android or path.endswith(".properties")
    ]
    others = (
        spell(each)
        for spell in (*spellers, for_android_as_it_is)
        for each in (code, by_region(code))
    )
    return [*own, *plain, *others]
