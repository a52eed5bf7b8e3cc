"""Xcode's string catalogues: add the target language to each string, marked for review."""

import json
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from nmt.formats.catalogues.json_tree import members, parse
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.plurals import example_count, forms_of, sources_of_forms
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.spacing import indent_at
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Remark, State, Text, Unit, filling_edit
from nmt.formats.core.values import Value
from nmt.spans.platforms import APPLE, fitting_syntax
from nmt.text.languages import same_language, same_variety

Localisation = dict[str, Any]  # a string in one language, with any variations and substitutions
Units = dict[tuple[str, ...], dict[str, str]]  # each `stringUnit` in one, by the keys above it


@dataclass(frozen=True)
class _String:
    node: Node
    localisations: dict[str, Localisation]
    original: Localisation
    should_translate: bool
    is_stale: bool  # Xcode no longer finds it in the code


def read(source: Source) -> Reading:
    root = parse(source)
    original, language = _source_language(source, root), _target(source, root)
    strings = list(_strings(source, root))
    units = {string.node.start: _unit(source, string, original, language) for string in strings}
    groups = [
        Node(node.key, node.start, node.end)
        if node.key != "strings"
        else replace(node, children=[_leaf(each, units) for each in node.children or ()])
        for node in root.children or ()
    ]

    source.expect_source(root.start, original)
    return Reading.of_tree(replace(root, children=groups), facts=_facts(strings, language))


def _leaf(node: Node, units: dict[int, Unit]) -> Node:
    return Node(node.key, node.start, node.end, unit=units.get(node.start))


def _facts(strings: list[_String], language: str) -> Iterator[Fact]:
    """Adding one language must change no other."""
    for string in strings:
        others = {code: each for code, each in string.localisations.items() if code != language}
        yield Fact(string.node.start, string.node.end - 1, str(others))


def _languages(source: Source) -> Iterator[Languages]:
    root = parse(source)
    original = _source_language(source, root)
    strings = (string for string in _strings(source, root) if string.should_translate)
    codes = {code for string in strings for code in string.localisations}
    return ((original, language) for language in sorted(codes - {original}))


def _unit(source: Source, string: _String, original: str, language: str) -> Unit:
    others = (each for code, each in string.localisations.items() if code != original)
    other_targets = [text for each in others for text in _texts(each).values()]
    if not string.should_translate:
        return Unit(string.node.start, "", "", lambda _: (), other_targets=other_targets)
    wanted = _in_target_forms(string.original, original, language)
    old, forms = string.localisations.get(language, {}), forms_of(language) or forms_of("en")
    sources, targets, fields = _texts(wanted), _texts(old), _units(old)
    # A person may have given the language other variations than the source has.
    is_fillable = str(string.node.key).strip() and targets.keys() <= sources.keys()
    blank = State.UNTRANSLATED if is_fillable else State.KEPT
    texts = [
        Text(
            at,
            _value(text),
            _value(targets[at]) if at in targets else None,
            State.of_target(fields[at].get("state") != "translated") if at in targets else blank,
            example_count(forms.get(at[-1], ()) if at else (), forms.values()),
        )
        for at, text in sources.items()
    ]
    return Unit(
        string.node.start,
        " ".join(_texts(string.original).values()),
        " ".join(targets.values()),
        partial(_edits, source, string, language, wanted),
        texts,
        other_targets=other_targets,
        is_obsolete=string.is_stale,
        remark=partial(_remark_edits, source, string, language),
    )


def _remark_edits(source: Source, string: _String, language: str, remark: Remark) -> Iterator[Edit]:
    own = members(members(string.node).get("localizations")).get(language)
    for path, node in own.walk() if own and remark.is_confirmed else ():
        if path[-1:] == ("state",):
            written = source.text[node.start : node.end].replace("needs_review", "translated")
            yield Edit.fixed(node.start, node.end, written)


def _source_language(source: Source, root: Node) -> str:
    stated = members(root).get("sourceLanguage")
    if not (stated and stated.value and stated.value.text):
        raise source.error(0, "no sourceLanguage, so this is not a string catalogue of Xcode's.")
    return stated.value.text


def _target(source: Source, root: Node) -> str:
    """Return the target language as the catalogue spells it."""
    wanted = source.target_tag
    strings = members(members(root).get("strings")).values()
    codes = {str(code) for each in strings for code in members(members(each).get("localizations"))}
    if wanted in codes:
        return wanted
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
            raise source.error(node.start, "not a string as Xcode writes it. Mend it.") from error
        should_translate = fields.get("shouldTranslate") is not False
        is_stale = fields.get("extractionState") == "stale"
        yield _String(node, localisations, original, should_translate, is_stale)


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
    copy: Localisation = {}
    for key, inner in original.items():
        if key == "plural" and isinstance(inner, dict) and "other" in inner:
            texts = {name: " ".join(_texts(form).values()) for name, form in inner.items()}
            chosen = sources_of_forms(texts, language, target)
            # Xcode puts no plural inside another, and each level would multiply the forms.
            copy[key] = {name: deepcopy(inner[form]) for name, form in chosen.items()}
            copy[key] = copy[key] or deepcopy(inner)
        elif isinstance(inner, dict):
            copy[key] = _in_target_forms(inner, language, target)
        else:
            copy[key] = inner
    return copy


def _value(text: str) -> Value:
    return Value(0, 0, text, syntax=fitting_syntax(text, [APPLE]))


def _edits(
    source: Source, string: _String, language: str, wanted: Localisation, texts: Sequence[Text]
) -> Iterator[Edit]:
    if not texts:  # the string is blank
        return
    if not language:
        raise source.error(0, "the model names no target language to add. Give one with --to.")
    old = _units(string.localisations.get(language, {}))
    # The member goes into "localizations", or with that key into the string itself.
    group = members(string.node).get("localizations")
    key = language if group else "localizations"
    start, end, before, after, indent = _place(source.text, group or string.node, key)

    def assemble(new: dict[Hashable, str]) -> str:
        for at, unit in _units(wanted).items():
            drafted = {"state": "needs_review", "value": new[at]} if at in new else None
            unit.update(drafted or old.get(at, {}))
        whole = wanted
        if "stringSet" in wanted:
            whole = {"stringSet": {"state": "needs_review", "values": [*_texts(wanted).values()]}}
        content = whole if group else {language: whole}
        member = f'"{key}" : {_as_xcode_writes(content)}'
        return before + member.replace("\n", "\n" + indent) + after

    yield filling_edit(start, end, texts, assemble, access_keys=None)


def _as_xcode_writes(fields: Localisation) -> str:
    return json.dumps(fields, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)


def _place(text: str, group: Node, key: str) -> tuple[int, int, str, str, str]:
    """Return the range that a member replaces, what goes before and after it, and its indent."""
    nodes = group.children or []
    outer = indent_at(text, group.start)
    indent = outer + "  "
    if old := members(group).get(key):
        return old.start, old.end, "", "", indent
    if not nodes:
        return group.inner_start, group.end - 1, f"\n{indent}", f"\n{outer}", indent
    if following := next((node for node in nodes if str(node.key) > key), None):  # as Xcode sorts
        return following.start, following.start, "", f",\n{indent}", indent
    return nodes[-1].end, nodes[-1].end, f",\n{indent}", "", indent


XCSTRINGS = Format(
    "xcstrings",
    "xcstrings",
    read,
    Holds.BOTH_LANGUAGES,
    languages=_languages,
    has_many_languages=True,
)
