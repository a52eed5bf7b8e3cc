"""gettext catalogues and templates: fill each empty msgstr, and mark its entry fuzzy."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nmt.formats.documents.access_keys import AccessKey, AccessKeys
from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.messages import Catalogue, Message
from nmt.formats.documents.po_entries import Entry, read_entries, written
from nmt.formats.documents.po_header import Forms, header_fields, plural_forms, settle_header
from nmt.spans.marked import Marked, Role, Span
from nmt.spans.protection import protect

_CONTROL = re.compile(r'\\["\\]|((?:\\(?:[abfnrtv]|x[0-9a-fA-F]+|[0-7]{1,3}))+)')
_PRINTF = re.compile(r"(?<!no-)\b(?:c|objc|python|php|perl|javascript|ruby)-format")


def edits(source: Source) -> Iterator[Edit]:
    entries = list(read_entries(source))
    forms, header = settle_header(source, entries)
    yield from header
    keys = AccessKeys(entry.fields["msgid"].value for entry in entries)
    for entry in entries:
        wanted = _originals_by_key(entry, forms)
        empty = [key for key in wanted if not (key in entry.fields and entry.fields[key].value)]
        if empty and entry.fields["msgid"].value:
            yield from _mark_fuzzy(entry)
            yield _filled(source, entry, wanted, empty, keys)


def catalogues(source: Source) -> Iterator[Catalogue]:
    first = next(read_entries(source), None)
    header = first.fields.get("msgstr") if first and first.is_header else None
    stated = header_fields(header.value if header else "")
    forms = plural_forms(stated)
    yield Catalogue(
        stated.get("x-source-language"), stated.get("language"), _messages(source, forms)
    )


def _messages(source: Source, forms: Forms) -> Iterator[Message]:
    """Yield a message for each entry, or for each plural form with the original that suits it."""
    entries = [entry for entry in read_entries(source) if entry.fields["msgid"].value]
    keys = AccessKeys(entry.fields["msgid"].value for entry in entries)
    for entry in entries:
        context, fuzzy = entry.fields.get("msgctxt"), "fuzzy" in entry.flags
        for form, original in _originals_by_key(entry, forms).items():
            value = entry.fields[form].value if form in entry.fields else ""
            key = context and context.value, entry.fields["msgid"].value, form
            yield Message.of(key, *keys.pair_without_keys(_marked(original), _marked(value)), fuzzy)


def _originals_by_key(entry: Entry, forms: Forms) -> dict[str, str]:
    """Return, for each msgstr that the entry should have, the text that it translates."""
    singular = entry.fields["msgid"].value
    if "msgid_plural" not in entry.fields:
        return {"msgstr": singular}
    plural = entry.fields["msgid_plural"].value
    # Russian's first form is also for 21, so "One file" will not do for it; "%d file" will.
    same_placeholders = len(forms) > 1 and _marked(singular).spans == _marked(plural).spans
    return {
        f"msgstr[{form}]": singular
        if 1 in counts and (same_placeholders or max(counts) == 1)
        else plural
        for form, counts in enumerate(forms)
    }


def _mark_fuzzy(entry: Entry) -> Iterator[Edit]:
    flags = [comment for comment in entry.comments if comment.value.startswith("#,")]
    if not flags:
        earlier = (comment.start for comment in entry.comments if comment.value.startswith("#|"))
        place = next(earlier, entry.start)
        yield Edit.fixed(place, place, "#, fuzzy\n")
    elif not any("fuzzy" in comment.value for comment in flags):
        yield Edit.fixed(flags[-1].start, flags[-1].start + 1, "#, fuzzy")


def _filled(
    source: Source, entry: Entry, wanted: dict[str, str], empty: list[str], keys: AccessKeys
) -> Edit:
    targets = entry.targets
    originals = list(dict.fromkeys(wanted[key] for key in empty))
    texts, access_keys = zip(*(keys.split(_marked(each)) for each in originals), strict=True)

    def write(*translations: Marked) -> str:
        new = {
            original: original
            if translation == text
            else _value(translation, text, key, entry.flags)
            for original, text, key, translation in zip(
                originals, texts, access_keys, translations, strict=True
            )
        }
        kept = {key: source.text[t.start : t.end] for key, t in targets.items() if t.value}
        lines = {key: kept.get(key) or written(key, new[wanted[key]]) for key in wanted}
        return "\n".join((lines | kept).values())

    first, last = next(iter(targets.values())), next(reversed(targets.values()))
    return Edit(first.start, last.end, texts, write, adds=True)


def _marked(value: str) -> Marked:
    if "\\" not in value:
        return protect(value)
    pieces: list[str | Span] = []
    end = 0
    for found in _CONTROL.finditer(value):
        if found[1]:
            pieces += [
                _unescaped(value[end : found.start()]),
                Span(found[1], Role.BREAK, markup=True),
            ]
            end = found.end()
    return protect(*pieces, _unescaped(value[end:]))


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text)


def _value(translation: Marked, original: Marked, key: AccessKey | None, flags: str) -> str:
    if _PRINTF.search(flags) and "%" not in original.text:
        translation = replace(translation, text=translation.text.replace("%", "%%"))
    if " java-format" in flags:  # where a single apostrophe would quote the placeholders after it
        translation = replace(translation, text=re.sub("'+", "''", translation.text))
    if key:
        translation = key.put_into(translation)
    return translation.render(lambda text: re.sub(r'["\\]', r"\\\g<0>", text))
