"""Qt Linguist's .ts files: fill each empty translation, and leave it marked as unfinished."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from xml.sax.saxutils import escape

from nmt.formats.catalogues.keyed import UNTRANSLATABLE
from nmt.formats.catalogues.po_header import NumberedForms, plural_forms
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.plurals import example_count
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.spacing import leading_space
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Remark, State, Text, Unit, filling_edit
from nmt.formats.core.values import Value
from nmt.formats.core.xml_tree import Element, attribute_edit, parse_as
from nmt.spans.syntaxes import BY_FORMAT_FLAG
from nmt.system.encodings import XML_DECLARATION
from nmt.text.languages import base_language, same_language

_SYNTAX = BY_FORMAT_FLAG["qt"]
# Where Qt's plural rules differ from gettext's.
_RULES = {
    **dict.fromkeys(
        ("fa", "hu", "id", "jv", "om", "su", "tr", "tt", "yo", "za", "dz", "fj", "gn"), (1, "0")
    ),
    **dict.fromkeys(("he", "km", "lo", "br", "kw", "to", "wo"), (2, "n != 1")),
    **dict.fromkeys(
        ("ga", "gv", "dv", "iu", "mi", "sa", "se", "sm"), (3, "n == 1 ? 0 : n == 2 ? 1 : 2")
    ),
    **dict.fromkeys(("fil", "tl"), (2, "n > 1")),
    "mk": (3, "n % 10 == 1 ? 0 : n % 10 == 2 ? 1 : 2"),
    "lv": (3, "n % 10 == 1 && n % 100 != 11 ? 0 : n != 0 ? 1 : 2"),
    "mt": (
        4,
        "n == 1 ? 0 : n == 0 || (n % 100 && n % 100 <= 10) ? 1 : n % 100 && n % 100 < 20 ? 2 : 3",
    ),
    "cy": (5, "n == 0 ? 0 : n == 1 ? 1 : n <= 5 ? 2 : n == 6 ? 3 : 4"),
}


def read(source: Source) -> Reading:
    root = _root(source)
    stated = root.attributes.get("language", "")
    # A file for the source language serves as a template, so its translations are taken out.
    is_template = bool(source.target_language) and (
        same_language(stated, source.language or "") if stated else _has_only_copies(root)
    )
    is_new = bool(source.target_language) and (is_template or not stated)
    language = source.target_tag.replace("-", "_") if is_new else stated
    forms, contexts = _forms(language), []
    for context in root.children("context"):
        name = context.child("name")
        nodes = [_node(source, message, forms) for message in context.children("message")]
        inner_start = name.end if name else context.inner_start
        contexts.append(Node(_text(name), context.start, context.end, nodes, inner_start))

    def edits() -> Iterator[Edit]:
        source.expect_source(root.start, root.attributes.get("sourcelanguage", ""))
        if is_new:
            yield attribute_edit(root, {"language": language})
        else:
            source.expect_target(root.start, language)

    emptied = (
        Edit.fixed(old.start, old.end, '<translation type="unfinished"/>')
        for message in (root.descendants("message") if is_template else ())
        if _is_in_use(message)
        for old in message.children("translation")
    )
    tree = Node("", root.start, root.end, contexts, root.inner_start)
    return Reading.of_tree(tree, edits(), reshaping=emptied)


def _has_only_copies(root: Element) -> bool:
    """A file that names no language is the source's, if each translation repeats its source."""
    copies = [
        translation == _text(message.child("source"))
        for message in root.descendants("message")
        for translation in _translations(message)
        if translation.strip()
    ]
    return bool(copies) and all(copies)


def _languages(source: Source) -> Iterator[Languages]:
    stated = _root(source).attributes
    yield stated.get("sourcelanguage"), stated.get("language")


def _root(source: Source) -> Element:
    return parse_as(source, "TS", "a Qt Linguist file")


def _node(source: Source, message: Element, forms: NumberedForms) -> Node:
    original, translations = _text(message.child("source")), _translations(message)
    unit = Unit(message.start, original, " ".join(translations), lambda _: ())
    node = Node(_key(message), message.start, message.end, unit=unit)
    if _is_in_use(message):
        unit.texts, unit.access_keys = _texts(message, _value(original), forms), AccessKeys()
        unit.write = partial(_edits, source, message, unit.texts)
        unit.remark = partial(_remark_edits, message)
        earlier = _text(message.child("oldsource"))
        unit.earlier_source = earlier if earlier not in ("", original) else None
    elif original:
        written = source.text[message.start : message.end]
        node.revived = re.sub(
            r"""type=["'](?:vanished|obsolete)["']""", 'type="unfinished"', written
        )
        node.is_optional = True
    return node


def _is_in_use(message: Element) -> bool:
    return bool(_text(message.child("source"))) and _type(message) not in ("vanished", "obsolete")


def _texts(message: Element, original: Value, forms: NumberedForms) -> list[Text]:
    is_plural = message.attributes.get("numerus") == "yes"
    examples = [example_count(counts, forms) for counts in forms] if is_plural else [""]
    targets = [_value(text) if text.strip() else None for text in _translations(message)]
    if not any(targets):
        targets = [None] * len(examples)
    blank = State.KEPT if _is_forbidden(message) else State.UNTRANSLATED
    state = State.of_target(_type(message) == "unfinished")
    if len(targets) != len(examples):
        if state is State.FUZZY:
            # It gets the language's forms if it is translated again.
            targets, blank = (targets + [None] * len(examples))[: len(examples)], state
        else:
            # With other forms than the language's, we cannot tell what a blank one is for.
            examples, blank = [""] * len(targets), State.KEPT
    return [
        Text(form, original, target, state if target else blank, example)
        for form, (target, example) in enumerate(zip(targets, examples, strict=True))
    ]


def _is_forbidden(message: Element) -> bool:
    return bool(UNTRANSLATABLE.fullmatch(_text(message.child("extracomment"))))


def _key(message: Element) -> tuple[str, ...]:
    if "id" in message.attributes:
        return (message.attributes["id"],)
    return _text(message.child("source")), _text(message.child("comment"))


def _type(message: Element) -> str:
    translation = message.child("translation")
    return translation.attributes.get("type", "") if translation else "unfinished"


def _translations(message: Element) -> list[str]:
    translation = message.child("translation")
    if translation is None:
        return []
    return list(map(_text, list(translation.children("numerusform")) or [translation]))


def _text(element: Element | None) -> str:
    """`<byte value="x1b"/>` stands for a character that XML forbids."""
    if element and element.name == "byte":
        return chr(int("0" + code if (code := element.attributes["value"])[0] == "x" else code, 0))
    items = element.content if element else []
    return "".join(item if isinstance(item, str) else _text(item) for item in items)


def _value(text: str) -> Value:
    def encoded(text: str) -> str:
        written = escape(text, {'"': "&quot;", "'": "&apos;", "\r": "&#xd;"})
        return re.sub(r"[\x00-\x08\x0b-\x1f]", lambda c: f'<byte value="x{ord(c[0]):x}"/>', written)

    return Value(0, 0, text, encoded, _SYNTAX)


def _forms(language: str) -> NumberedForms:
    rule = _RULES.get(base_language(language))
    stated = {"plural-forms": "nplurals={}; plural={};".format(*rule)} if rule else {}
    return plural_forms({"language": language} | stated)


def _edits(
    source: Source, message: Element, all_texts: Sequence[Text], texts: Sequence[Text]
) -> Iterator[Edit]:
    old, is_plural = message.child("translation"), message.attributes.get("numerus") == "yes"
    space = leading_space(source.text[message.inner_start : message.inner_end])

    def assemble(new: dict[Hashable, str]) -> str:
        kept = {t.name: t.target.encode(t.target.text) for t in all_texts if t.target}
        written = [(kept | new).get(text.name, "") for text in all_texts]
        deeper = space + "    " if space else ""
        forms = "".join(f"{deeper}<numerusform>{each}</numerusform>" for each in written) + space
        content = forms if is_plural else written[0]
        return f'{"" if old else space}<translation type="unfinished">{content}</translation>'

    start, end = (old.start, old.end) if old else (list(message.children())[-1].end,) * 2
    if _is_forbidden(message):  # what it has is of another source
        yield Edit.fixed(start, end, assemble({text.name: "" for text in all_texts}))
    else:
        yield filling_edit(start, end, texts, assemble, AccessKeys())
    if note := message.child("oldsource"):  # it would mark the new translation as outdated
        before = source.text[message.inner_start : note.start].rstrip()
        yield Edit.fixed(message.inner_start + len(before), note.end, "")


def _remark_edits(message: Element, remark: Remark) -> Iterator[Edit]:
    if remark.is_confirmed and (target := message.child("translation")):
        tag = target.tag.replace(' type="unfinished"', "")
        yield Edit.fixed(target.start, target.inner_start, tag)


QT = Format(
    "qt",
    "ts",
    read,
    Holds.BOTH_LANGUAGES,
    signatures={"ts": r"<TS\b"},  # and not TypeScript, or text in Tsonga
    languages=_languages,
    declaration=XML_DECLARATION,
)
