"""What all files of keyed messages in one language share. Each format reads only its tree."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

from nmt.formats.catalogues import numbered_plurals, own_language
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit
from nmt.formats.core.machine_values import is_setting
from nmt.formats.core.plurals import (
    adapt_branches,
    example_count,
    forms_of,
    sources_of_forms,
)
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node, Siblings
from nmt.formats.core.units import State, Text, Unit, UnitId, filling_edit
from nmt.formats.core.values import Value
from nmt.spans.icu import looks_like_icu
from nmt.spans.marked import Syntax
from nmt.spans.platforms import FLUTTER, PIPES, fitting_syntax
from nmt.text.faults import FaultKind
from nmt.text.scripts import has_letters

LANGUAGE_KEY = ("language",)  # of a node that names the file's language, so that all files match

# The whole of a comment; "Do not translate the name" is about a part of the message.
UNTRANSLATABLE = re.compile(
    r"(?i)\W*+(?:do ?n[o'’]?t[ _]?(?:translate|locali[sz]e)(?: this(?: string)?)?"
    r"|(?:no[nt][-_ ]?|un)translatable|noi18n|notranslate)\W*+"
)

# Given a message's keys and text, the syntaxes that its platform may read it in.
Syntaxes = Callable[[UnitId, str], Iterable[Syntax]]


def reading(source: Source, root: Node, syntaxes: Syntaxes = lambda *_: ()) -> Reading:
    """Return the reading of a file whose messages are the nodes that have a `value`."""
    state = State.TRANSLATED if source.is_output else State.UNTRANSLATED
    write, examples = partial(_edits, source.target_language), dict[UnitId, str]()
    keys = AccessKeys()
    for path, node in root.walk():
        if node.children and source.format.name == "json":
            numbered = numbered_plurals.suffix_examples(source, node)
            examples.update(((*path, key), example) for key, example in numbered)
        if value := node.value:
            if not (value.syntax or looks_like_icu(value.text)):
                syntax = fitting_syntax(value.text, syntaxes(path, value.text))
                node.value = value = replace(value, syntax=syntax) if syntax else value
            example = examples.get(path) or _example(node, source.target_language)
            text = Text("", value, value, state, example)
            node.unit = Unit(node.start, value.text, value.text, write, [text], access_keys=keys)
    return Reading(_units(source, root), tree=root, reshaping=_target_shape(source, root))


def _example(node: Node, language: str | None) -> str:
    if not node.form or node.form.is_ordinal:
        return ""
    forms = forms_of(language) or forms_of("en")
    return example_count(forms.get(node.form.category, ()), forms.values())


def _edits(language: str | None, texts: Sequence[Text]) -> Iterator[Edit]:
    value = texts[0].source
    edit = filling_edit(value.start, value.end, texts, itemgetter(""), AccessKeys(), language)
    yield replace(edit, adds=False)


def _target_shape(source: Source, root: Node) -> Iterator[Edit]:
    """Yield the edits that give the file the target's language and plural forms, untranslated."""
    target = source.target_language
    for path, node in root.walk():
        if node.key == LANGUAGE_KEY and node.rename and target:
            end = node.inner_start if node.children else node.end
            yield Edit.fixed(node.start, end, node.rename(target))
        elif value := node.value:
            yield from _branch_edits(source, value)
            yield from own_language.renaming_edits(source, path, node)
        elif source.format.name == "json":
            yield from numbered_plurals.suffix_edits(source, node)
        groups: defaultdict[Hashable, dict[str, int]] = defaultdict(dict)
        for index, child in enumerate(node.children or ()):
            if child.form:
                groups[child.form.group, child.form.is_ordinal][child.form.category] = index
        for group in groups.values():
            yield from _plural_edits(source, Siblings(source.text, node), group)


def _branch_edits(source: Source, value: Value) -> Iterator[Edit]:
    """Give the target's forms to a message that holds its own plurals."""
    text = adapt_branches(source, value.start, value.text, has_quoting=value.syntax is not FLUTTER)
    if value.syntax is PIPES:
        text = numbered_plurals.adapt_pipes(text, source.target_language)
    if text != value.text:
        yield Edit.fixed(value.start, value.end, value.encode(text))


def _plural_edits(source: Source, siblings: Siblings, indices: dict[str, int]) -> Iterator[Edit]:
    nodes = {category: siblings.nodes[index] for category, index in indices.items()}
    other = nodes.get("other")
    if not (other and other.form):
        return
    texts = {category: node.value.text for category, node in nodes.items() if node.value}
    wanted = sources_of_forms(texts, source.language, source.target_language, other.form.is_ordinal)
    if not wanted:
        source.warn(other.start, FaultKind.UNKNOWN_PLURALS, "the source's are kept")
        return
    yield from (siblings.removed(indices[name]) for name in nodes if name not in wanted)
    for position, (category, form) in enumerate(wanted.items()):
        rename = nodes[form].rename
        assert rename, "a plural form can be written as another"
        if category not in nodes:
            following = next(name for name in list(wanted)[position:] if name in nodes)
            yield siblings.inserted_before(indices[following], rename(category))
        elif form != category:
            yield Edit.fixed(nodes[category].start, nodes[category].end, rename(category))


def _units(source: Source, group: Node, path: UnitId = ()) -> Iterator[Unit]:
    """Yield each message that has words, unless a comment says not to translate it."""
    siblings = Siblings(source.text, group)
    for index, node in enumerate(siblings.nodes):
        above = source.text[siblings.lead(index) : node.start].strip().rpartition("\n")[2]
        beside = siblings.comment_after(index)
        if UNTRANSLATABLE.fullmatch(above) or (beside and UNTRANSLATABLE.fullmatch(beside[0])):
            continue
        if node.children:
            yield from _units(source, node, (*path, node.key))
        elif (unit := node.unit) and _is_text(source, (*path, node.key), unit.source):
            unit.id = (*path, node.key)
            yield unit


def _is_text(source: Source, path: UnitId, text: str) -> bool:
    return has_letters(text) and not (
        is_setting(text, path) or own_language.is_own_name(source, path, text)
    )
