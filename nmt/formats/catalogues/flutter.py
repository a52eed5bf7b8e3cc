"""How Flutter reads an ARB file's apostrophes: as they stand, unless escaping is turned on."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.values import Value
from nmt.spans.platforms import FLUTTER, fitting_syntax

_USE_ESCAPING = re.compile(rb"(?m)^use-escaping *: *true\b")
_QUOTED_SYNTAX = re.compile(r"(?<!')(?:'')*+'[{}#]")


def mark_messages(source: Source, root: Node) -> None:
    values = [node.value for node in root.children or () if node.value]
    uses_escaping = _project_uses_escaping(Path(source.name))
    if uses_escaping is None:
        uses_escaping = any("''" in value.text for value in values)
    for node in root.children or ():
        if not (value := node.value):
            continue
        if uses_escaping and _QUOTED_SYNTAX.search(value.text):
            continue  # it is read as ICU's, which quotes in the same way
        value = _with_single_apostrophes(value) if uses_escaping else value
        node.value = replace(value, syntax=fitting_syntax(value.text, [FLUTTER]))


def _with_single_apostrophes(value: Value) -> Value:
    def encode(text: str) -> str:
        return value.encode(text.replace("'", "''"))

    return replace(value, text=value.text.replace("''", "'"), encode=encode)


def _project_uses_escaping(path: Path) -> bool | None:
    """Return what the nearest l10n.yaml above the file says, or None if there is none."""
    with suppress(OSError):
        for folder in path.absolute().parents if path.is_file() else ():
            if (settings := folder / "l10n.yaml").is_file():
                return bool(_USE_ESCAPING.search(settings.read_bytes()))
    return None
