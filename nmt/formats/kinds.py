"""Know what a file is, from its name or its first lines."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from nmt.errors import NmtError, Option, UsageError
from nmt.formats.core.format import IF_TEXT, TEXT, Format, Holds
from nmt.system.lines import open_bytes, plain_name
from nmt.text.languages import is_code, same_language

_FOLDERS = "subtitles", "catalogues", "markup", "office"
_DECLARATION = re.compile(r'\n(\w+) = Format\(\s*"(\w+)",\s*"([\w ]+)"')
_HEAD_BYTES = 8192
_HEAD_LINES = 50  # enough to tell a structured file from plain text
_SETTINGS = re.compile(
    r"(?i)(?:package|composer|bower|deno|manifest|tsconfig|jsconfig|angular|project|renovate|lerna"
    r"|vercel|npm-shrinkwrap|pubspec|(?:docker-)?compose|mkdocs|_config|pnpm|openapi|swagger|crowdin"
    r"|l10n|gradle|local|log4j2?|.*[.-](?:config|schema|lock))(?:[.-](?!nls)[\w.-]+)?"
    r"\.(?:jsonc?|ya?ml|properties)"
)

# These hold nothing to translate.
_ASSETS = """
    png jpg jpeg gif webp avif svg ico bmp tif tiff mp3 mp4 webm mkv mov avi ogg wav woff woff2 ttf
    otf eot zip tar wasm bin exe dll so map css scss sass less js mjs cjs tsx jsx py pyc rb go rs
    c h cc cpp hpp cs java kt swift sh bat ps1 pl lua sql pem crt key lock
"""
# These may hold text, in a structure that translating line by line would destroy.
_STRUCTURED = """
    pdf doc rtf xls xlsx xlsm ods ppt idml csv tsv jsonl ndjson json5
    toml ini cfg conf xml tmx tbx ttml dfxp dita stringsdict arb
    plist resx resw rc ts qm mo gmo ftl sub sbv smi lrc rst adoc asciidoc org tex ipynb qmd
    rmd php vue svelte hbs erb ejs twig njk liquid jinja j2 astro desktop ui
    xaml cshtml razor aspx jsp lang wxl xsl rss atom opf
    sfm usx usfx osis db lift flextext fwdata eaf textgrid conllu conll cha bib ris ics vcf
    sqlite odg fodt fodp pages
"""
_NOT_PROSE = re.compile(
    r"(?i)(?:make|docker|gem|rake|proc|jenkins|vagrant|caddy|pip)file|cname|codeowners|version"
    r"|_redirects|_headers|(?:robots|ads|app-ads|security|cmakelists|"
    r"requirements(?:[-_](?:dev|test|docs?))?|constraints)\.txt"
)
# How a structured file begins, with what it is and the format that reads it.
_BEGINNINGS = {
    r"WEBVTT\b": ("a WebVTT file", "vtt"),
    r"\d+\n[\d:,.]{8,} *-->": ("a SubRip file", "srt"),
    r'(?:#.*\n+)*+(?:msgctxt|msgid) "': ("a gettext catalogue", "po"),
    r"(?:<\?xml[^>]*>\s*)?<xliff\b": ("an XLIFF file", "xliff"),
    r"(?:<\?xml[^>]*>\s*)?(?i:<!DOCTYPE html|<html\b)": ("an HTML page", "html"),
    r"(?:<[?!][^>]*>\s*)*+<resources\b": ("Android's resources", "android"),
    r"(?:<[?!][^>]*>\s*)*+<TS\b": ("a Qt Linguist file", "qt"),
    r"<\?xml|<!DOCTYPE|<[\w:]+\s[^<>]*xmlns": ("an XML file", None),
    r'(?://.*\n\s*)*+\{\s*(?://.*\n\s*)*+(?:"(?:[^"\\\n]|\\.)*+"\s*:|\Z)|'
    r'\[\s*(?:\{\s*"|\Z|"[^"\n]*+",)|\[\n\s*"': (
        "JSON",
        "json",
    ),
    r"(?:#.*\n+|---\n)*+[a-z][\w.-]*:(?:\n+ +[\w.\"'-]+:[ \n]| .+(?:\n+[a-z][\w.-]*: .+)++\s*\Z)": (
        "YAML",
        "yaml",
    ),
    r"(?:[#;].*\n+)*+(?:\[[\w .-]+\]\n+[\w.-]+ *=|[a-z][\w.-]+=.*\n+[a-z][\w.-]+=)": (
        "a file of settings",
        None,
    ),
    r'(?:/\*.*\*/\n+)?"[^"\n]*" *= *".*";': ("an Apple strings file", "strings"),
    r"\[Script Info\]": ("a SubStation Alpha file", "ass"),
    r"\{\\rtf": ("an RTF file", None),
    r"\\id [A-Z1-4]{3}\b|(?:\\.*\n+)*?\\[cv] \d": ("a USFM file", "usfm"),
    r"\\documentclass\b|(?:%.*\n+)++\\[a-z]+[\[{]": ("a LaTeX file", None),
    # Toolbox's header; or lines that begin with field markers, between which one may be wrapped.
    r"\\_sh |(?:\\[a-z]\w*+(?: .*)?\n+(?:[^\\\n].*\n+)?){2}\\[a-z]\w*+\s": (
        "a file of backslash markers, as Toolbox writes",
        None,
    ),
    r"(?:#.*\n)*+1(?:-\d+)?(?:\t[^\t\n]++){9}\n": ("a CoNLL-U file", None),
    r'File type = "ooTextFile': ("a Praat file", None),
    r"@(?:UTF8|Begin)\n": ("a CHAT transcript", None),
    r"(?:%.*\n+)*+@[A-Za-z]+\{[^\s,]+,|TY  - [A-Z]+\n": ("a bibliography", None),
    r"BEGIN:V(?:CALENDAR|CARD)\n": ("a calendar or an address book", None),
    r"#! ?/|<\?php": ("a program", None),
    r"-----BEGIN ": ("a key or a certificate", None),
}


class Declared(NamedTuple):
    """Where a `Format` is declared, with its name and extensions."""

    name: str
    extensions: list[str]
    module: str
    variable: str

    def load(self) -> Format:
        return getattr(import_module(self.module), self.variable)


@cache
def declared_formats() -> list[Declared]:
    """Find each `NAME = Format("name", "extensions", ...)` in this package's modules.

    Their text is searched, since importing them all would take longer than translating a page.
    """
    return [
        Declared(name, extensions.split(), f"{package}.{module.stem}", variable)
        for package in (f"{__package__}.{folder}" for folder in _FOLDERS)
        for folder in import_module(package).__path__
        for module in sorted(Path(folder).glob("*.py"))
        for variable, name, extensions in _DECLARATION.findall(module.read_text("utf-8"))
    ]


def format_named(name: str) -> Format:
    """Return the format that `--format` means. An extension will do for a name."""
    name = name.lower().removeprefix(".")
    if name in (TEXT.name, TEXT.extensions):
        return TEXT
    for declared in declared_formats():
        if name == declared.name or name in declared.extensions:
            return declared.load()
    raise UsageError("Unknown ", Option("format", repr(name)), f". Choose text, {_names()}.")


def format_of(
    path: Path, language: str | None = None, content: bytes | None = None
) -> Format | None:
    """An extension that is the code of `language`, such as `.yml` for Iamalele, names no format.

    If the file's `content` is given, `path` is only a name, and is not opened.
    """
    extension = extension_of(path)
    if _SETTINGS.fullmatch(path.name) or _is_language(extension, language):
        return None
    format = next((f.load() for f in declared_formats() if extension in f.extensions), None)
    if format and (signature := format.signatures.get(extension)):
        head = head_of(path) if content is None else _ascii(content[:_HEAD_BYTES])
        return format if re.search(signature, head) else None
    return format


def holds(path: Path) -> Holds | None:
    format = format_of(path)
    return format.holds if format else None


def _names() -> str:
    return ", ".join(declared.name for declared in declared_formats())


def head_of(path: Path) -> str:
    """Return the ASCII at the start of a file, in any encoding. A pipe can be read only once."""
    with suppress(NmtError):  # it is reported when the file's turn comes
        if os.path.isfile(path):
            with open_bytes(path) as stream:
                return _ascii(stream.read(_HEAD_BYTES))
    return ""


def _ascii(head: bytes) -> str:
    return head.replace(b"\0", b"").decode("ascii", "ignore")


def is_asset(path: Path) -> bool:
    """Return whether the name is of a picture, a font, a program or the like."""
    is_named = _NOT_PROSE.fullmatch(path.name) or _SETTINGS.fullmatch(path.name)
    return extension_of(path) in _ASSETS.split() or bool(is_named)


def is_named_as_text(path: Path, language: str | None) -> bool:
    """Return whether the name is of plain text in `language`: notes.txt, train.en or README."""
    extension = extension_of(path)
    if _is_language(extension, language):
        return True
    if is_asset(path) or extension in _STRUCTURED.split():
        return False
    plain = extension in ("", "txt", "text", "src", "source", "in") or extension.isdigit()
    return plain or (not language and is_code(extension))


def refuse_by_name(path: Path, language: str | None) -> None:
    """Refuse a file whose extension shows that it is not plain text. `.pl` may be Polish."""
    extension = extension_of(path)
    if _SETTINGS.fullmatch(path.name):
        kind = "a program's settings, and not its messages"
        raise _refusal(str(path), kind, format_named(extension).name)
    if extension in (_ASSETS + _STRUCTURED).split() and not _is_language(extension, language):
        advice = (
            "Translate the .po file that it was made from." if extension in ("mo", "gmo") else ""
        )
        raise _refusal(str(path), f"a .{extension} file", None, advice)


def structure_in(head: str) -> tuple[str, str | None] | None:
    """Return what a file that begins so is, and the format that reads it. None is plain text."""
    head = head.lstrip("\ufeff \t\r\n").replace("\r\n", "\n")
    return next((kind for start, kind in _BEGINNINGS.items() if re.match(start, head)), None)


def refuse_by_content(lines: list[str], name: str) -> None:
    if structure := structure_in("\n".join(lines[:_HEAD_LINES])):
        raise _refusal(name, *structure)


def _refusal(name: str, kind: str, format: str | None, advice: str = "") -> NmtError:
    if format:
        choice = Option("format", format)
        return NmtError(f"{name} looks like {kind}. Give ", choice, " to read it so. ", *IF_TEXT)
    advice = advice or f"Convert it to one of: {_names()}."
    problem = f"{name} is {kind}, which nmt cannot translate without damage."
    return NmtError(f"{problem} {advice} ", *IF_TEXT)


def _is_language(extension: str, language: str | None) -> bool:
    return bool(language and is_code(extension) and same_language(extension, language))


def extension_of(path: Path) -> str:
    """Return `tsv` for `a.TSV.gz`."""
    return plain_name(path).suffix.lower().removeprefix(".")
