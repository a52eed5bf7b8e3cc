"""What JSON and YAML catalogues share: a language at the root, and plural forms as keys."""

import re
from collections.abc import Iterator
from functools import partial

from nmt.formats.catalogues.keyed import LANGUAGE_KEY
from nmt.formats.core.plurals import CATEGORIES, forms_of
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node, PluralForm
from nmt.formats.core.units import UnitId
from nmt.spans.marked import Syntax
from nmt.spans.platforms import STRFTIME, syntaxes_shown_by
from nmt.spans.protection import protect
from nmt.text.languages import is_code, same_language

_CATEGORY = "|".join(CATEGORIES)
_SUFFIXED = re.compile(rf"(.+?)(_ordinal)?_({_CATEGORY})")  # i18next's files_one
_ABOUT_FORMS = "id", "description", "hash"  # go-i18n keeps these beside a message's forms


def syntaxes_of(path: UnitId, message: str) -> Iterator[Syntax]:
    if path[-3:-1] in (("date", "formats"), ("time", "formats")):  # Rails's
        yield STRFTIME
    yield from syntaxes_shown_by(message)


def mark_language(source: Source, root: Node) -> None:
    """Find the key that Rails puts all messages under."""
    nodes = root.children or []
    if not (nodes and all(_names_language(source, node) for node in nodes)):
        return
    if len(nodes) == 1:
        (node,) = nodes
        known = filter(None, (source.language, source.target_language))
        if source.format.name == "json" and not any(same_language(str(node.key), k) for k in known):
            return  # JSON seldom has such a key, so `hr` is more likely a department
        source.expect_language(node.start, str(node.key))
        opening = source.text[node.start : node.inner_start or node.end]
        node.rename = partial(_with_language, opening, str(node.key))
        node.key = LANGUAGE_KEY
    elif not all(source.is_foreign(str(node.key)) for node in nodes):
        raise source.error(
            nodes[1].start, "the file holds several languages. Give each a file of its own."
        )


def _names_language(source: Source, node: Node) -> bool:
    key = str(node.key)
    if not (is_code(key) and (node.children or node.is_blank)):
        return False
    # Nearly any three letters, such as `app` or `nav`, are some language's code.
    known = filter(None, (source.language, source.target_language))
    return bool(re.match(r"[a-z]{2}(?![a-z])", key)) or any(same_language(key, k) for k in known)


def _with_language(opening: str, old: str, language: str) -> str:
    code = language.replace("_", "-")
    is_bare = opening.startswith(old)
    return opening.replace(old, '"no"' if code == "no" and is_bare else code, 1)  # or it is false


def mark_plural_forms(source: Source, root: Node) -> None:
    """Find `files: {one:, other:}` and `files_one`, `files_other`."""
    for _, group in root.walk():
        keys = {node.key for node in group.children or ()}
        if "other" in keys and keys <= {*CATEGORIES, *_ABOUT_FORMS} and keys & {"one", "hash"}:
            for node in (each for each in group.children or () if each.key in _ABOUT_FORMS):
                node.value = None
                keys.discard(node.key)
        nodes = {node.key: node for node in group.children or () if node.value}
        is_plural = "other" in nodes and keys <= {*CATEGORIES}
        for key, node in nodes.items():
            if is_plural and _are_forms(source, {str(k): each for k, each in nodes.items()}):
                node.form = PluralForm("", str(key))
            elif found := _SUFFIXED.fullmatch(str(key)):
                stem = found[0].removesuffix(found[3])
                forms = {name: nodes[stem + name] for name in CATEGORIES if stem + name in nodes}
                if "other" in forms and (found[2] or _are_forms(source, forms)):
                    node.form = PluralForm(found[1], found[3], bool(found[2]))
            if node.form and node.value:
                head = source.text[node.start : node.value.start]
                before, _, after = head.rpartition(node.form.category)
                rest = after + source.text[node.value.start : node.end]
                node.rename = partial(_between, before, rest)


def _are_forms(source: Source, nodes: dict[str, Node]) -> bool:
    """Without a count, `gender_other` alone is no plural; nor is `step_two`, in English."""
    texts = [node.value.text for node in nodes.values() if node.value]
    if any("count" in text for text in texts):
        return True
    language = source.target_language if source.is_output else source.language
    is_usual = nodes.keys() <= {"zero", "one", *(forms_of(language) or CATEGORIES)}
    return len(nodes) > 1 and (is_usual or any(protect(text).spans for text in texts))


def _between(before: str, after: str, category: str) -> str:
    return before + category + after
