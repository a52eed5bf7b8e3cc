"""gettext catalogues and templates: fill each empty msgstr, and mark its entry fuzzy."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from nmt.errors import NmtError
from nmt.formats.catalogues.po_entries import Entry, read_entries, written
from nmt.formats.catalogues.po_header import (
    NumberedForms,
    header_fields,
    plural_forms,
    settle_header,
)
from nmt.formats.catalogues.po_strings import PoString, unescaped
from nmt.formats.catalogues.tree import Node
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact, Source
from nmt.formats.core.messages import Catalogue, Match, Message
from nmt.formats.core.plurals import example_count, with_example
from nmt.spans.marked import Marked, Syntax
from nmt.spans.protection import placeholders
from nmt.spans.syntaxes import BY_FORMAT_FLAG

_FORMAT_FLAG = re.compile(r"[,\s](?:possible-)?([\w+-]+)-format\b")
# Entries that ask the translator for a name or a setting, and not for a translation.
_SETTING = re.compile(r"translator[-_]credits|(?:default|calendar|year measurement template):\S+")
_CREDITS = re.compile(r"(?:_: )?(?:NAME|EMAIL|ROLES|CREDIT.FOR).(?:OF )?TRANSLATORS")


def edits(source: Source) -> Iterator[Edit]:
    entries = list(read_entries(source))
    forms, header = settle_header(source, entries)
    yield from header
    keys = AccessKeys(entry.fields["msgid"].value for entry in entries)
    for entry in filter(_is_message, entries):
        wanted = _originals_by_key(entry, forms)
        empty = [key for key in wanted if not (key in entry.fields and entry.fields[key].value)]
        if empty:
            yield from _mark_fuzzy(source, entry)
            examples = {f"msgstr[{n}]": example_count(each, forms) for n, each in enumerate(forms)}
            to_fill = {key: (wanted[key], examples.get(key, "")) for key in empty}
            yield _filled(source, entry, list(wanted), to_fill, keys)


def facts(source: Source) -> Iterator[Fact]:
    """Yield each entry whole; but of a fuzzy msgstr, only what `msgfmt --check` looks at."""
    forms = plural_forms(_header(source))
    for entry in read_entries(source):
        fields: dict[str, object] = {key: f.value for key, f in entry.fields.items() if f.value}
        if "fuzzy" in entry.flags and _is_message(entry):
            for key, original in _originals_by_key(entry, forms).items():
                text, original = unescaped(str(fields.get(key) or original)), unescaped(original)
                found = placeholders(text, original, _syntax(entry))
                fields[key] = found, text.startswith("\n"), text.endswith("\n")
        comments = (comment.value for comment in entry.comments)
        end = max(field.end for field in entry.fields.values())
        yield Fact(entry.start, end, (*comments, *sorted(fields.items())))


def catalogues(source: Source) -> Iterator[Catalogue]:
    stated = _header(source)
    forms = plural_forms(stated)
    yield Catalogue(
        stated.get("x-source-language"), stated.get("language"), _messages(source, forms)
    )


def offers(source: Source, matches: Iterable[tuple[int, Match]]) -> Iterator[Edit]:
    """Yield a translator's comment for each match, above the entry at its place."""
    starts = [_first_line(entry) for entry in read_entries(source)]
    for start, match in dict.fromkeys(
        (starts[bisect_right(starts, at) - 1], m) for at, m in matches
    ):
        comment = f'# {match.percent}% match: "{match.source}" = "{match.translation}"'
        yield Edit.fixed(start, start, re.sub(r"[\x00-\x1f]", " ", comment) + "\n")


def tree(source: Source) -> Node:
    nodes = [_node(source, entry) for entry in read_entries(source)]
    # gettext refuses a message that is both in use and obsolete, so one that returns is revived.
    for block in re.finditer(r"(?m)^#~.*(?:\n#~.*)*+", source.text):
        revived = replace(
            source, text=re.sub(r"(?m)^#~\|.*\n|^#~ ?", "", block[0]), line_numbers=()
        )
        with suppress(NmtError):
            for node in [_node(revived, entry) for entry in read_entries(revived)][:1]:
                node.start, node.end = block.span()
                nodes.append(replace(node, renewed=revived.text, is_optional=True))
    return Node.file(source.text, sorted(nodes, key=lambda node: node.start))


def _first_line(entry: Entry) -> int:
    return entry.comments[0].start if entry.comments else entry.start


def _node(source: Source, entry: Entry) -> Node:
    values = {key: field.value for key, field in entry.fields.items()}
    marks = [each for each in entry.comments if each.value.startswith(("#,", "#|"))]
    start, end = marks[0].start if marks else entry.start, max(f.end for f in entry.fields.values())
    node = Node((values.get("msgctxt"), values["msgid"]), start, end)
    if entry.is_header:
        return node
    node.original = " / ".join(values[key] for key in ("msgid", "msgid_plural") if key in values)
    node.translation = " / ".join(filter(None, (values[key] for key in entry.targets)))
    # msgmerge gives a changed message its old translation, and notes the old source after #|.
    noted = "".join(each.value[2:] for each in marks if each.value.startswith("#|"))
    earlier = re.search(r'msgid\s*+((?:"(?:[^"\\]|\\.)*+"\s*+)++)', noted)
    original = earlier and re.sub(r'"((?:[^"\\]|\\.)*+)"\s*+', r"\1", earlier[1])
    if original and original != values["msgid"] and "fuzzy" in entry.flags and node.translation:
        head = source.text[start : next(iter(entry.targets.values())).start]
        blanks = "\n".join(f'{key} ""' for key in entry.targets)
        node.renewed = re.sub(r"(?m)^#\|.*\n", "", head) + blanks
    node.earlier_original = original
    return node


def _header(source: Source) -> dict[str, str]:
    first = next(read_entries(source), None)
    header = first.fields.get("msgstr") if first and first.is_header else None
    return header_fields(header.value if header else "")


def _messages(source: Source, forms: NumberedForms) -> Iterator[Message]:
    """Yield a message for each entry, or for each plural form with the original that suits it."""
    entries = list(filter(_is_message, read_entries(source)))
    keys = AccessKeys(entry.fields["msgid"].value for entry in entries)
    # A person writes "Un livre" for French's first form, though that is also for 0.
    forms = [counts - {0} if 1 in counts else counts for counts in forms]
    for entry in entries:
        context, fuzzy, syntax = entry.fields.get("msgctxt"), "fuzzy" in entry.flags, _syntax(entry)
        for form, original in _originals_by_key(entry, forms).items():
            value = entry.fields[form].value if form in entry.fields else ""
            key = context and context.value, entry.fields["msgid"].value, form
            sides = (PoString.of(side, syntax).text for side in (original, value))
            pair = keys.pair_without_keys(*sides)
            yield Message.of(key, *pair, fuzzy, source.name, source.line(entry.start))


def _is_message(entry: Entry) -> bool:
    original, context = entry.fields["msgid"].value, entry.fields.get("msgctxt")
    asks_for_credits = _CREDITS.match(context.value if context else original)
    return bool(original) and not (asks_for_credits or _SETTING.fullmatch(original))


def _syntax(entry: Entry) -> Syntax | None:
    """Return the syntax that the entry's flag names. `no-c-format` names none."""
    return next(filter(None, map(BY_FORMAT_FLAG.get, _FORMAT_FLAG.findall(entry.flags))), None)


def _originals_by_key(entry: Entry, forms: NumberedForms) -> dict[str, str]:
    """Return, for each msgstr that the entry should have, the text that it translates."""
    singular = entry.fields["msgid"].value
    if "msgid_plural" not in entry.fields:
        return {"msgstr": singular}
    plural = entry.fields["msgid_plural"].value
    # Russian's first form is also for 21, and French's for 0. So "One file" will not do for them,
    # though "%d file" will.
    spans = (PoString.of(each, _syntax(entry)).text.spans for each in (singular, plural))
    same_placeholders = len(forms) > 1 and next(spans) == next(spans)
    return {
        f"msgstr[{form}]": singular
        if counts == {1} or (1 in counts and same_placeholders)
        else plural
        for form, counts in enumerate(forms)
    }


def _mark_fuzzy(source: Source, entry: Entry) -> Iterator[Edit]:
    flags = [comment for comment in entry.comments if comment.value.startswith("#,")]
    earlier = [comment for comment in entry.comments if comment.value.startswith("#|")]
    if source.is_output and not any(target.value for target in entry.targets.values()):
        # To the next update, the note of an earlier source would mark the translation as outdated.
        yield from (Edit.fixed(comment.start, comment.end + 1, "") for comment in earlier)
        earlier = []
    if not flags:
        # gettext wants flags above such a note. The first character there is replaced too, so that
        # a comment that is added at the same place comes first.
        place = earlier[0].start if earlier else entry.start
        yield Edit.fixed(place, place + 1, "#, fuzzy\n" + source.text[place])
    elif not any("fuzzy" in comment.value for comment in flags):
        yield Edit.fixed(flags[-1].start, flags[-1].start + 1, "#, fuzzy")


def _filled(
    source: Source,
    entry: Entry,
    wanted: list[str],
    empty: dict[str, tuple[str, str]],
    keys: AccessKeys,
) -> Edit:
    """`empty` has, for each msgstr to fill, its original and an example of its count."""
    targets = entry.targets
    originals = list(dict.fromkeys(empty.values()))
    strings = [PoString.of(original, _syntax(entry)) for original, _ in originals]
    shown = (with_example(s.text, count) for s, (_, count) in zip(strings, originals, strict=True))
    texts, access_keys = zip(*map(keys.split, shown), strict=True)

    def write(*translations: Marked) -> str:
        new = {}
        for original, string, text, key, translation in zip(
            originals, strings, texts, access_keys, translations, strict=True
        ):
            with_key = key.put_into(translation) if key else translation
            new[original] = original[0] if translation == text else string.value_of(with_key)
        kept = {key: source.text[t.start : t.end] for key, t in targets.items() if t.value}
        lines = {key: kept.get(key) or written(key, new[empty[key]]) for key in wanted}
        return "\n".join((lines | kept).values())

    first, last = next(iter(targets.values())), next(reversed(targets.values()))
    return Edit(first.start, last.end, texts, write, adds=True)
