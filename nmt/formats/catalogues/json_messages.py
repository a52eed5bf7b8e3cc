"""JSON catalogues: flat, nested, i18next's, Flutter's ARB, Chrome's and FormatJS's."""

import re
from dataclasses import replace

from nmt.formats.catalogues import flutter, keyed
from nmt.formats.catalogues.json_tree import members, parse
from nmt.formats.catalogues.keyed import LANGUAGE_KEY, UNTRANSLATABLE
from nmt.formats.catalogues.mappings import mark_language, mark_plural_forms, syntaxes_of
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.spans.marked import Syntax
from nmt.spans.platforms import MEDIAWIKI

_CHROME = Syntax(r"(?P<named>\$[\w@]++\$|\$[1-9])|(?P<literal>\$\$++)")
_TEXT_KEYS = "message", "defaultMessage"
_ABOUT_TEXT = {"description", "placeholders", "hash", "meaning", "context", "id", "comment"}
_DESCRIBED_SHARE = 0.8  # of the entries. A few odd ones must not get every description translated.
_NOTE = re.compile(r"\$schema|\$comment|//.*|_+comments?_*\d*|_.+\.comment")


def read(source: Source) -> Reading:
    root = parse(source)
    nodes = members(root)
    for key, node in nodes.items():
        if key == "@@locale" and node.value:
            _mark_locale(source, node)
        elif str(key).startswith("@") and (node.children is not None or str(key)[1:2] == "@"):
            if _forbids_translation(node) and (message := nodes.get(str(key)[1:])):
                _keep(message)
            _keep(node)
            node.is_optional = True
    groups = [node for node in nodes.values() if node.children]
    described = sum(_text_of(group) is not None for group in groups)
    if described and described >= _DESCRIBED_SHARE * len(groups):
        for group in groups:
            _keep_all_but_text(group)
    for _, group in root.walk():
        for node in group.children or ():
            if _NOTE.fullmatch(str(node.key)):
                _keep(node)
    mark_language(source, root)
    mark_plural_forms(source, root)
    if source.name.lower().endswith(".arb") or "@@locale" in nodes:
        flutter.mark_messages(source, root)
        return keyed.reading(source, root)
    is_mediawikis = "@metadata" in nodes
    return keyed.reading(source, root, (lambda *_: [MEDIAWIKI]) if is_mediawikis else syntaxes_of)


def _keep(node: Node) -> None:
    node.children = node.value = None


def _mark_locale(source: Source, node: Node) -> None:
    assert node.value
    source.expect_language(node.start, node.value.text)
    head = source.text[node.start : node.value.start]
    node.key, node.rename = LANGUAGE_KEY, lambda code: f'{head}"{code.replace("-", "_")}"'
    _keep(node)


def _forbids_translation(description: Node) -> bool:
    about = {key: node.value.text for key, node in members(description).items() if node.value}
    return about.get("type") in ("image", "css") or any(
        UNTRANSLATABLE.fullmatch(text) for key, text in about.items() if key not in _TEXT_KEYS
    )


def _text_of(group: Node) -> Node | None:
    """Return the message of an object that otherwise only describes it."""
    texts = [node for node in group.children or () if node.key not in _ABOUT_TEXT]
    return texts[0] if len(texts) == 1 and texts[0].key in _TEXT_KEYS else None


def _keep_all_but_text(group: Node) -> None:
    is_forbidden = _forbids_translation(group)
    for node in group.children or ():
        if is_forbidden or node.key in _ABOUT_TEXT:
            _keep(node)
            node.is_optional = node.key == "description"
        elif node.value and "$" in node.value.text:
            node.value = replace(node.value, syntax=_CHROME)


JSON = Format(
    "json",
    "json jsonc arb",
    read,
    Holds.ONE_LANGUAGE,
    signatures={"arb": r'\A\W*?\{\s*["}]'},  # arb is also the code of Standard Arabic
    may_hold_settings=True,
)
