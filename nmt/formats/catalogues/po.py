"""gettext catalogues and templates: fill each empty msgstr, and mark its entry fuzzy."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from nmt.errors import NmtError
from nmt.formats.catalogues.po_entries import Entry, read_entries, write_field
from nmt.formats.catalogues.po_header import NumberedForms, header_fields, settle_header
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.matches import Match
from nmt.formats.core.plurals import adapt_branches, example_count
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.strings import WrappedString, unescaped
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Remark, State, Text, Unit, filling_edit
from nmt.formats.core.values import Value
from nmt.spans.marked import Marked, Syntax
from nmt.spans.protection import placeholders
from nmt.spans.syntaxes import BY_FORMAT_FLAG
from nmt.system.encodings import GETTEXT_DECLARATION

_NOTE = "# nmt: "  # a translator's comment, since msgmerge drops the other kinds
# Entries that ask the translator for a name or a setting, and not for a translation.
_SETTING = re.compile(r"translator[-_]credits|(?:default|calendar|year measurement template):\S+")
_CREDITS = re.compile(r"(?:_: )?(?:NAME|EMAIL|ROLES|CREDIT.FOR).(?:OF )?TRANSLATORS")


class _String(Value):
    """Its `text` is as it stands between the quotes, with its escapes."""

    @cached_property
    def _string(self) -> WrappedString:
        return WrappedString.of(self.text, self.syntax)

    def written(self, translation: Marked) -> str:
        return self._string.value_of(translation)

    def placeholders(self, original: Value) -> Hashable:
        """Return what `msgfmt --check` looks at."""
        text = unescaped(self.text)
        found = placeholders(text, unescaped(original.text), self.syntax)
        return found, text.startswith("\n"), text.endswith("\n")


def read(source: Source) -> Reading:
    entries = list(read_entries(source))
    forms, header = settle_header(source, entries)
    keys = AccessKeys(entry.fields["msgid"].value for entry in entries)
    nodes = [_node(source, entry, forms, keys) for entry in entries]
    # gettext refuses a message that is both in use and obsolete, so one that returns is revived.
    for block in re.finditer(r"(?m)^#~.*(?:\n#~.*)*+", source.text):
        text = re.sub(r"(?m)^#~\|.*\n|^#~ ?", "", block[0])
        with suppress(NmtError):
            for entry in list(read_entries(replace(source, text=text, line_numbers=())))[:1]:
                unit = Unit(block.start(), *_sides(entry), lambda _: ())
                node = Node(entry.key, *block.span(), unit=unit, revived=text, is_optional=True)
                nodes.append(node)
    root = Node.file(source.text, sorted(nodes, key=lambda node: node.start))
    return Reading.of_tree(root, header, offers=partial(_offers, entries))


def _languages(source: Source) -> Iterator[Languages]:
    first = next(read_entries(source), None)
    header = first.fields.get("msgstr") if first and first.is_header else None
    stated = header_fields(header.value if header else "")
    yield stated.get("x-source-language"), stated.get("language")


def _node(source: Source, entry: Entry, forms: NumberedForms, keys: AccessKeys) -> Node:
    marks = entry.comments_with("#,", "#|")
    start, end = marks[0].start if marks else entry.start, max(f.end for f in entry.fields.values())
    if entry.is_header:
        return Node(entry.key, start, end)
    texts = _texts(source, entry, forms)

    def write(wanted: Sequence[Text]) -> Iterator[Edit]:
        order = [str(text.name) for text in texts]
        return _edits(source, entry, order, keys, wanted, unit.is_redrafted)

    unit: Unit = Unit(entry.start, *_sides(entry), write, texts, access_keys=keys)
    unit.remark = partial(_remark_edits, entry)
    # msgmerge gives a changed message its old translation, and notes the old source after #|.
    noted = "".join(each.value[2:] for each in entry.comments_with("#|"))
    if earlier := noted and re.search(r'msgid\s*+((?:"(?:[^"\\]|\\.)*+"\s*+)++)', noted):
        original = re.sub(r'"((?:[^"\\]|\\.)*+)"\s*+', r"\1", earlier[1])
        unit.earlier_source = None if original == entry.fields["msgid"].value else original
    return Node(entry.key, start, end, unit=unit)


def _sides(entry: Entry) -> tuple[str, str]:
    sources = (entry.fields[key].value for key in ("msgid", "msgid_plural") if key in entry.fields)
    targets = (target.value for target in entry.targets.values() if target.value)
    return " / ".join(sources), " / ".join(targets)


def _texts(source: Source, entry: Entry, forms: NumberedForms) -> list[Text]:
    """Return a text for each msgstr that the entry should have."""
    syntax, state = _syntax(entry), State.of_target("fuzzy" in entry.flags)
    strings = {
        key: _String(field.start, field.end, field.value, syntax=syntax)
        for key, field in entry.fields.items()
        if field.value or key.startswith("msgid")
    }

    def text(key: str, original: Value, example: str = "", usual: Value | None = None) -> Text:
        own_state = state if key in strings else State.UNTRANSLATED
        if not (_is_message(entry) or own_state is State.FUZZY):  # which may prove outdated
            own_state = State.KEPT
        return Text(key, original, strings.get(key), own_state, example, usual)

    singular, plural = strings["msgid"], strings.get("msgid_plural")
    if plural is None:
        adapted = adapt_branches(source, singular.start, singular.text)
        singular = singular if adapted == singular.text else replace(singular, text=adapted)
        return [text("msgstr", singular)]
    # Russian's first form is also for 21, and French's for 0. So "One file" will not do for them,
    # though "%d file" will. A person writes "Un livre" for French's all the same.
    same_placeholders = len(forms) > 1 and singular.marked.spans == plural.marked.spans
    return [
        text(
            f"msgstr[{form}]",
            singular if counts == {1} or (1 in counts and same_placeholders) else plural,
            example_count(counts, forms),
            singular if counts == {0, 1} else None,
        )
        for form, counts in enumerate(forms)
    ]


def _is_message(entry: Entry) -> bool:
    context, original = entry.key
    asks_for_credits = _CREDITS.match(original if context is None else context)
    return bool(original) and not (asks_for_credits or _SETTING.fullmatch(original))


def _syntax(entry: Entry) -> Syntax | None:
    """Return the syntax that the entry's flag names."""
    return next(filter(None, map(BY_FORMAT_FLAG.get, entry.formats)), None)


def _edits(
    source: Source,
    entry: Entry,
    order: list[str],
    keys: AccessKeys,
    texts: Sequence[Text],
    is_redrafted: bool,
) -> Iterator[Edit]:
    """`order` has the keyword of each msgstr that the entry should have."""
    targets, replaced = entry.targets, {text.name for text in texts}
    if not _is_message(entry):
        yield from _remove_earlier_source(entry)
        yield from (Edit.fixed(old.start, old.end, f'{key} ""') for key, old in targets.items())
        return
    is_renewed = any(text.target for text in texts)  # so a surplus form is outdated too
    kept = {
        key: source.text[target.start : target.end]
        for key, target in targets.items()
        if target.value and key not in replaced and not is_renewed
    }

    def assemble(new: dict[Hashable, str]) -> str:
        lines = {key: kept.get(key) or write_field(key, new[key]) for key in order}
        return "\n".join((lines | kept).values())

    yield from _mark_fuzzy(
        source, entry, keeps_note=bool(kept) or is_redrafted or not source.is_output
    )
    first, last = next(iter(targets.values())), next(reversed(targets.values()))
    yield filling_edit(first.start, last.end, texts, assemble, keys, source.target_language)


def _mark_fuzzy(source: Source, entry: Entry, keeps_note: bool) -> Iterator[Edit]:
    flags = entry.comments_with("#,")
    earlier = entry.comments_with("#|")
    if not keeps_note:
        yield from _remove_earlier_source(entry)
        earlier = []
    if not flags:
        # gettext wants flags above such a note. The first character there is replaced too, so that
        # a comment that is added at the same place comes first.
        place = earlier[0].start if earlier else entry.start
        yield Edit.fixed(place, place + 1, "#, fuzzy\n" + source.text[place])
    elif not any("fuzzy" in comment.value for comment in flags):
        yield Edit.fixed(flags[-1].start, flags[-1].start + 1, "#, fuzzy")


def _remove_earlier_source(entry: Entry) -> Iterator[Edit]:
    """To the next update, that note would mark the new translation as outdated."""
    notes = entry.comments_with("#|")
    return (Edit.fixed(note.start, note.end + 1, "") for note in notes)


def _remark_edits(entry: Entry, remark: Remark) -> Iterator[Edit]:
    old = entry.comments_with(_NOTE)
    notes = [_NOTE + re.sub(r"[\x00-\x1f]", " ", warning) for warning in remark.warnings]
    if notes != [comment.value for comment in old]:
        start = entry.start_of_comments
        yield Edit.fixed(start, start, "".join(f"{note}\n" for note in notes))
        yield from (Edit.fixed(comment.start, comment.end + 1, "") for comment in old)
    if remark.is_confirmed:
        yield from _remove_earlier_source(entry)
        for flags in entry.comments_with("#,"):
            rest = re.sub(r",\s*fuzzy\b", "", flags.value)
            yield Edit.fixed(flags.start, flags.end + 1, f"{rest}\n" if rest.strip("# ") else "")


def _offers(entries: list[Entry], matches: Iterable[tuple[int, Match]]) -> Iterator[Edit]:
    """Yield a translator's comment for each match, above the entry at its place.

    A draft that is made again may have one for the same source already, which is replaced.
    """
    starts = [entry.start_of_comments for entry in entries]
    placed = ((bisect_right(starts, place) - 1, match) for place, match in matches)
    for index, match in dict.fromkeys(placed):
        comment = f'# {match.percent}% match: "{match.source}" = "{match.translation}"'
        comment = re.sub(r"[\x00-\x1f]", " ", comment)
        same = (old for old in entries[index].comments if _offered(old.value) == _offered(comment))
        if old := next(same, None):
            yield Edit.fixed(old.start, old.end, comment)
        else:
            yield Edit.fixed(starts[index], starts[index], comment + "\n")


def _offered(comment: str) -> str | None:
    """Return the source of the match that a comment offers."""
    found = re.match(r'# \d+% match: "(.*?)" = "', comment)
    return found[1] if found else None


PO = Format(
    "po",
    "po pot",
    read,
    Holds.BOTH_LANGUAGES,
    languages=_languages,
    declaration=GETTEXT_DECLARATION,
    allows_byte_order_mark=False,  # gettext refuses one
)
