"""What all files of keyed messages in one language share. Each format only reads its `tree`."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping

from nmt.formats.catalogues.tree import KeyPath, Node, Siblings
from nmt.formats.catalogues.values import Value
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact, Source
from nmt.formats.core.plurals import (
    example_count,
    forms_of,
    sources_of_forms,
    with_example,
    with_examples_in_branches,
    with_target_branches,
)
from nmt.spans.marked import Marked
from nmt.spans.protection import placeholders
from nmt.text.scripts import has_letters

LANGUAGE_KEY = ("language",)  # of a node that names the file's language, so that all files match

# The whole of a comment; "Do not translate the name" is about a part of the message.
UNTRANSLATABLE = re.compile(
    r"(?i)\W*+(?:do ?n[o'’]?t[ _]?(?:translate|locali[sz]e)(?: this(?: string)?)?"
    r"|(?:no[nt][-_ ]?|un)translatable|noi18n|notranslate)\W*+"
)
_SETTING = re.compile(r"ltr|rtl|true|false|(?=.*(?:yy|MM|dd|HH|mm))[yMdEHhmsaz\W]++|:\w++")


def target_shape(source: Source, root: Node) -> Iterator[Edit]:
    """Yield the edits that give the file the target's language and plural forms, untranslated."""
    target = source.target_language
    for _, node in root.walk():
        if node.key == LANGUAGE_KEY and node.rename and target:
            end = node.inner_start if node.children else node.end
            yield Edit.fixed(node.start, end, node.rename(target))
        elif value := node.value:
            text = with_target_branches(value.text, source.language, target)
            if text != value.text:
                yield Edit.fixed(value.start, value.end, value.encode(text))
        groups: defaultdict[Hashable, dict[str, int]] = defaultdict(dict)
        for index, child in enumerate(node.children or ()):
            if child.form:
                groups[child.form.group, child.form.is_ordinal][child.form.category] = index
        for group in groups.values():
            yield from _plural_edits(source, Siblings(source.text, node), group)


def _plural_edits(source: Source, siblings: Siblings, indices: dict[str, int]) -> Iterator[Edit]:
    nodes = {category: siblings.nodes[index] for category, index in indices.items()}
    other = nodes.get("other")
    if not (other and other.form):
        return
    texts = {category: node.translation or "" for category, node in nodes.items()}
    wanted = sources_of_forms(texts, source.language, source.target_language, other.form.is_ordinal)
    if not wanted:
        source.warn(
            other.start, "the language's plural forms are unknown, so the source's are kept"
        )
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


def messages(
    source: Source, group: Node, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, Node, Value]]:
    """Yield each message that has words, unless a comment says not to translate it."""
    siblings = Siblings(source.text, group)
    for index, node in enumerate(siblings.nodes):
        above = source.text[siblings.lead(index) : node.start].strip().rpartition("\n")[2]
        beside = siblings.comment_after(index)
        if UNTRANSLATABLE.fullmatch(above) or (beside and UNTRANSLATABLE.fullmatch(beside[0])):
            continue
        if node.children:
            yield from messages(source, node, (*path, node.key))
        elif (
            (value := node.value) and has_letters(value.text) and not _SETTING.fullmatch(value.text)
        ):
            yield (*path, node.key), node, value


def edits(source: Source, root: Node, only: Collection[KeyPath] | None) -> Iterator[Edit]:
    """`only` has the paths of the messages to translate, or of groups that hold them."""
    for path, node, value in messages(source, root):
        if only is None or any(path[:depth] in only for depth in range(len(path) + 1)):
            text = with_examples_in_branches(value.marked, source.target_language)
            if node.form and not node.form.is_ordinal:
                forms = forms_of(source.target_language)
                counts = forms.get(node.form.category, ())
                text = with_example(text, example_count(counts, forms.values()))
            yield _edit(value, text)


def _edit(value: Value, text: Marked) -> Edit:
    plain, key = AccessKeys().split(text)
    return Edit(
        value.start,
        value.end,
        [plain],
        lambda translation: value.written(key.put_into(translation) if key else translation),
    )


def facts(
    tree: Callable[[Source], Node], originals: Mapping[KeyPath, Value], source: Source
) -> Iterator[Fact]:
    """Yield each node's keys; with a message's placeholders, or else the whole of a leaf."""
    for path, node in tree(source).walk():
        if value := node.value:
            original = originals.get(path, value)
            found = placeholders(value.text, original.text, original.syntax)
            yield Fact(value.start, value.end, (path, found))
        else:
            whole = source.text[node.start : node.end] if node.children is None else None
            yield Fact(node.start, node.start, (path, whole))
