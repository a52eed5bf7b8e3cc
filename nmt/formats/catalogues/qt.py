"""Qt Linguist's .ts files: fill each empty translation, and leave it marked as unfinished."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from nmt.formats.catalogues.keyed import UNTRANSLATABLE
from nmt.formats.catalogues.po_header import NumberedForms, plural_forms
from nmt.formats.catalogues.tree import Node
from nmt.formats.catalogues.values import Value
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact, Source
from nmt.formats.core.messages import Catalogue, Message
from nmt.formats.core.plurals import example_count, with_example
from nmt.formats.core.xml_tree import Element, attribute_edit, parse_as
from nmt.spans.marked import Marked
from nmt.spans.protection import placeholders
from nmt.spans.syntaxes import BY_FORMAT_FLAG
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


def as_template(source: Source) -> Iterator[Edit]:
    """A file for the source language serves as a template, so its translations are taken out."""
    root = _root(source)
    language = root.attributes.get("language", "")
    if source.target_language and same_language(language or "und", source.language or ""):
        for _, message in _messages(root):
            if old := message.child("translation"):
                yield Edit.fixed(old.start, old.end, '<translation type="unfinished"/>')


def edits(source: Source) -> Iterator[Edit]:
    root = _root(source)
    language = root.attributes.get("language", "")
    source.expect_source(root.start, root.attributes.get("sourcelanguage", ""))
    if source.target_language and (not language or same_language(language, source.language or "")):
        language = source.target_language.replace("-", "_")
        yield attribute_edit(root, {"language": language})
    else:
        source.expect_target(root.start, language)
    forms, keys = _forms(language), AccessKeys()
    for _, message in _messages(root):
        texts = [text.strip() for text in _translations(message)]
        is_lacking = not any(texts) or (len(texts) == len(forms) and not all(texts))
        if is_lacking and not UNTRANSLATABLE.fullmatch(_text(message.child("extracomment"))):
            yield _filled(source, message, forms, keys)
            # It would mark the new translation as outdated.
            yield from (
                Edit.fixed(each.start, each.end, "") for each in message.children("oldsource")
            )


def facts(source: Source) -> Iterator[Fact]:
    for key, message in _messages(_root(source)):
        original = _text(message.child("source"))
        texts = [text or original for text in _translations(message)] or [original]
        found = frozenset(placeholders(text, original, _SYNTAX) for text in texts)
        yield Fact(message.start, message.end - 1, (key, original, found))


def catalogues(source: Source) -> Iterator[Catalogue]:
    root = _root(source)

    def messages() -> Iterator[Message]:
        for key, message in _messages(root):
            original = _value(_text(message.child("source"))).marked
            is_fuzzy, line = _type(message) == "unfinished", source.line(message.start)
            for form, text in enumerate(_translations(message) or [""]):
                pair = AccessKeys().pair_without_keys(original, _value(text).marked)
                yield Message.of((key, form), *pair, is_fuzzy, source.name, line)

    yield Catalogue(
        root.attributes.get("sourcelanguage"), root.attributes.get("language"), messages()
    )


def tree(source: Source) -> Node:
    root, contexts = _root(source), []
    for context in root.children("context"):
        name = context.child("name")
        nodes = [_node(source.text, message) for message in context.children("message")]
        inner_start = name.end if name else context.inner_start
        contexts.append(Node(_text(name), context.start, context.end, nodes, inner_start))
    return Node("", root.start, root.end, contexts, root.inner_start)


def _node(text: str, message: Element) -> Node:
    node = Node(_key(message), message.start, message.end)
    node.original = _text(message.child("source"))
    node.translation = " ".join(_translations(message))
    written, earlier = text[message.start : message.end], message.child("oldsource")
    if _type(message) in ("vanished", "obsolete"):
        node.is_optional = True
        node.renewed = re.sub(
            r"""type=["'](?:vanished|obsolete)["']""", 'type="unfinished"', written
        )
    elif earlier and _type(message) == "unfinished" and _text(earlier) != node.original:
        node.earlier_original = _text(earlier)
        node.renewed = re.sub(r"(?s)\s*<(oldsource|translation)\b[^>]*(?<!/)>.*?</\1>", "", written)
    return node


def _root(source: Source) -> Element:
    return parse_as(source, "TS", "a Qt Linguist file")


def _messages(root: Element) -> Iterator[tuple[tuple[str, ...], Element]]:
    for context in root.children("context"):
        name = _text(context.child("name"))
        for message in context.children("message"):
            if _text(message.child("source")) and _type(message) not in ("vanished", "obsolete"):
                yield (name, *_key(message)), message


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


def _filled(source: Source, message: Element, forms: NumberedForms, keys: AccessKeys) -> Edit:
    original, old = message.child("source"), message.child("translation")
    assert original, "`_messages` yields only those that have one"
    value, is_plural = _value(_text(original)), message.attributes.get("numerus") == "yes"
    text, key = keys.split(value.marked)
    examples = [example_count(counts, forms) for counts in forms] if is_plural else [""]
    before = source.text[message.inner_start : message.inner_end]
    space = before.removesuffix(before.lstrip())

    def write(*translations: Marked) -> str:
        texts = [
            value.encode(value.text)
            if each == plain
            else value.written(key.put_into(each) if key else each)
            for each, plain in zip(translations, shown, strict=True)
        ]
        for form, kept in enumerate(_translations(message)):
            if kept.strip():
                texts[form] = value.encode(kept)
        deeper = space + "    " if space else ""
        forms = "".join(f"{deeper}<numerusform>{each}</numerusform>" for each in texts) + space
        inner = forms if is_plural else texts[0]
        return f'{"" if old else space}<translation type="unfinished">{inner}</translation>'

    shown = [with_example(text, example) for example in examples]
    start, end = (old.start, old.end) if old else (list(message.children())[-1].end,) * 2
    return Edit(start, end, shown, write, adds=True)
