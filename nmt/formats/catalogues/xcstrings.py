"""Xcode's string catalogues: add the target language to each string, marked for review."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nmt.formats.catalogues.json_tree import members, parse
from nmt.formats.catalogues.tree import Node
from nmt.formats.catalogues.values import Value
from nmt.formats.core.edits import Edit, Fact, Source
from nmt.formats.core.messages import Catalogue, Message
from nmt.formats.core.plurals import example_count, forms_of, sources_of_forms, with_example
from nmt.spans.marked import NOTHING, Marked
from nmt.spans.protection import placeholders
from nmt.text.languages import same_language, same_variety

Localisation = dict[str, Any]  # a string in one language, with any variations and substitutions
Units = dict[tuple[str, ...], dict[str, str]]  # each `stringUnit` in one, by the keys above it


@dataclass(frozen=True)
class _String:
    node: Node
    localisations: dict[str, Localisation]
    original: Localisation


def edits(source: Source) -> Iterator[Edit]:
    root = parse(source)
    source.expect_source(root.start, _source_language(source, root))
    if not source.target_language:
        raise source.fault(0, "the model names no target language to add. Give one with --to.")
    language = _target(source, root)
    for string in _strings(source, root):
        wanted = _in_target_forms(string.original, _source_language(source, root), language)
        lacks_some = _texts(string.localisations.get(language, {})).keys() < _texts(wanted).keys()
        if str(string.node.key).strip() and lacks_some:
            yield _added(source, string, language, wanted)


def facts(source: Source) -> Iterator[Fact]:
    root = parse(source)
    language = _target(source, root)
    for string in _strings(source, root):
        wanted = _in_target_forms(string.original, _source_language(source, root), language)
        others = {code: each for code, each in string.localisations.items() if code != language}
        written = _texts(string.localisations.get(language, {}))
        found = (placeholders(written.get(at, text), text) for at, text in _texts(wanted).items())
        yield Fact(string.node.start, string.node.end - 1, (string.node.key, str(others), *found))


def catalogues(source: Source) -> Iterator[Catalogue]:
    root = parse(source)
    original, strings = _source_language(source, root), list(_strings(source, root))

    def messages(language: str) -> Iterator[Message]:
        for string in strings:
            units = _units(string.localisations.get(language, {}))
            for at, text in _texts(_in_target_forms(string.original, original, language)).items():
                unit = units.get(at, {})
                target = _value(unit["value"]).marked if unit.get("value") else NOTHING
                place = source.name, source.line(string.node.start)
                is_fuzzy = unit.get("state") != "translated"
                yield Message.of(
                    (string.node.key, at), _value(text).marked, target, is_fuzzy, *place
                )

    for language in sorted({code for each in strings for code in each.localisations} - {original}):
        yield Catalogue(original, language, messages(language))


def tree(source: Source) -> Node:
    root = parse(source)
    language, original = _target(source, root), _source_language(source, root)
    for string in list(_strings(source, root)):
        string.node.children = None
        string.node.original = " ".join(_texts(string.original).values())
        string.node.translation = " ".join(_texts(string.localisations.get(language, {})).values())
        others = (each for code, each in string.localisations.items() if code != original)
        string.node.other_languages = tuple(text for e in others for text in _texts(e).values())
    return root


def _source_language(source: Source, root: Node) -> str:
    stated = members(root).get("sourceLanguage")
    if not (stated and stated.translation):
        raise source.fault(0, "no sourceLanguage, so this is not a string catalogue of Xcode's.")
    return stated.translation


def _target(source: Source, root: Node) -> str:
    """Return the target language as the catalogue spells it."""
    wanted = source.target_tag
    strings = members(members(root).get("strings")).values()
    codes = {str(code) for each in strings for code in members(members(each).get("localizations"))}
    alike = (c for c in codes if same_variety(c, wanted) or (c.isalpha() and wanted.isalpha()))
    return next((code for code in sorted(alike) if same_language(code, wanted)), wanted)


def _strings(source: Source, root: Node) -> Iterator[_String]:
    language = _source_language(source, root)
    for key, node in members(members(root).get("strings")).items():
        try:
            fields = json.loads(
                source.text[node.inner_start - 1 : node.end], object_hook=_set_as_units
            )
            localisations = {**fields.get("localizations", {})}
            original = localisations.get(language, {})
            original = original if _texts(original) else {"stringUnit": {"value": key}}
            for each in localisations.values():
                _texts(each)
        except (AttributeError, TypeError, ValueError) as error:
            raise source.fault(node.start, "not a string as Xcode writes it. Mend it.") from error
        if fields.get("shouldTranslate") is not False:
            yield _String(node, localisations, original)


def _set_as_units(fields: dict[str, Any]) -> dict[str, Any]:
    """Read the phrases of a `stringSet`, which App Shortcuts have, as a unit for each."""
    if phrases := fields.get("stringSet"):
        units = ({"state": phrases.get("state"), "value": v} for v in phrases.get("values", ()))
        fields["stringSet"] = {str(n): {"stringUnit": unit} for n, unit in enumerate(units)}
    return fields


def _units(localisation: Localisation, path: tuple[str, ...] = ()) -> Units:
    units: Units = {}
    for key, inner in localisation.items():
        if key == "stringUnit":
            units[path] = inner
        elif isinstance(inner, dict):
            units |= _units(inner, (*path, key))
    return units


def _texts(localisation: Localisation) -> dict[tuple[str, ...], str]:
    return {
        at: unit["value"]
        for at, unit in _units(localisation).items()
        if unit.get("value", "").strip()
    }


def _in_target_forms(original: Localisation, language: str, target: str) -> Localisation:
    """Return a copy in which each plural has the categories of the target language."""
    copy = {}
    for key, inner in original.items():
        if key == "plural" and isinstance(inner, dict) and "other" in inner:
            texts = {name: " ".join(_texts(form).values()) for name, form in inner.items()}
            chosen = sources_of_forms(texts, language, target)
            inner = {name: inner[form] for name, form in chosen.items()} or inner
        copy[key] = _in_target_forms(inner, language, target) if isinstance(inner, dict) else inner
    return copy


def _value(text: str) -> Value:
    return Value(0, 0, text, str)


def _added(source: Source, string: _String, language: str, wanted: Localisation) -> Edit:
    old, forms = string.localisations.get(language, {}), forms_of(language)
    kept = {at: _units(old)[at] for at in _texts(old)}
    values = {at: _value(text) for at, text in _texts(wanted).items() if at not in kept}
    texts = [
        with_example(
            value.marked, example_count(forms.get(at[-1], ()) if at else (), forms.values())
        )
        for at, value in values.items()
    ]
    # The member goes into "localizations", or with that key into the string itself.
    group = members(string.node).get("localizations")
    key = language if group else "localizations"
    start, end, before, after, indent = _place(source.text, group or string.node, key)

    def write(*translations: Marked) -> str:
        units = _units(wanted)
        for (at, value), text, translation in zip(values.items(), texts, translations, strict=True):
            written = value.text if translation == text else value.written(translation)
            units[at].update(state="needs_review", value=written)
        for at, unit in kept.items():
            units[at].update(unit)
        whole = wanted
        if "stringSet" in wanted:
            whole = {"stringSet": {"state": "needs_review", "values": [*_texts(wanted).values()]}}
        content = whole if group else {language: whole}
        member = f'"{key}" : {_as_xcode_writes(content)}'
        return before + member.replace("\n", "\n" + indent) + after

    return Edit(start, end, texts, write, adds=True)


def _as_xcode_writes(fields: Localisation) -> str:
    return json.dumps(fields, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)


def _place(text: str, group: Node, key: str) -> tuple[int, int, str, str, str]:
    """Return the range that a member replaces, what goes before and after it, and its indent."""
    nodes = group.children or []
    line = text[max(group.start - 99, 0) : group.start].rpartition("\n")[2]
    outer = line.removesuffix(line.lstrip())
    indent = outer + "  "
    if old := members(group).get(key):
        return old.start, old.end, "", "", indent
    if not nodes:
        return group.inner_start, group.end - 1, f"\n{indent}", f"\n{outer}", indent
    if following := next((node for node in nodes if str(node.key) > key), None):  # as Xcode sorts
        return following.start, following.start, "", f",\n{indent}", indent
    return nodes[-1].end, nodes[-1].end, f",\n{indent}", "", indent
