"""gettext catalogues and templates: fill each empty msgstr, and mark its entry fuzzy."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.po_entries import Entry, read_entries, written
from nmt.formats.documents.po_header import Forms, settle_header
from nmt.spans.marked import Marked, Role, Span
from nmt.spans.protection import protect

_CONTROL = re.compile(r'\\["\\]|((?:\\(?:[abfnrtv]|x[0-9a-fA-F]+|[0-7]{1,3}))+)')
_PRINTF = re.compile(r"(?<!no-)\b(?:c|objc|python|php|perl|javascript|ruby)-format")
# The key that opens a menu: &Save, E&xit, _Save. Not R&D, and not _private_name.
_ACCESS_KEY = re.compile(r"(?:(?<![\w&])&(?=[^\W\d_])|(?<=\w)&(?=[a-z])|(?<!\S)_(?=[A-Z][a-z]))")


def edits(source: Source) -> Iterator[Edit]:
    entries = list(read_entries(source))
    forms, header = settle_header(source, entries)
    yield from header
    for entry in entries:
        wanted = _originals_by_key(entry, forms)
        empty = [key for key in wanted if not (key in entry.fields and entry.fields[key].value)]
        if empty and entry.fields["msgid"].value:
            yield from _mark_fuzzy(entry)
            yield _filled(source, entry, wanted, empty)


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


def _filled(source: Source, entry: Entry, wanted: dict[str, str], empty: list[str]) -> Edit:
    targets = entry.targets
    originals = list(dict.fromkeys(wanted[key] for key in empty))
    texts = [_marked(_without_access_key(original)) for original in originals]

    flags = " ".join(comment.value for comment in entry.comments if comment.value.startswith("#,"))

    def write(*translations: Marked) -> str:
        new = {
            original: original if translation == text else _value(translation, original, flags)
            for original, text, translation in zip(originals, texts, translations, strict=True)
        }
        kept = {key: source.text[t.start : t.end] for key, t in targets.items() if t.value}
        lines = {key: kept.get(key) or written(key, new[wanted[key]]) for key in wanted}
        return "\n".join((lines | kept).values())

    first, last = next(iter(targets.values())), next(reversed(targets.values()))
    return Edit(first.start, last.end, texts, write, adds=True)


def _marked(value: str) -> Marked:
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


def _value(translation: Marked, original: str, flags: str) -> str:
    if _PRINTF.search(flags) and "%" not in _marked(original).text:
        translation = replace(translation, text=translation.text.replace("%", "%%"))
    if " java-format" in flags:  # where a single apostrophe would quote the placeholders after it
        translation = replace(translation, text=re.sub("'+", "''", translation.text))
    if key := _access_key(original):
        text, letter = translation.text, re.escape(original[key.end()])
        if found := re.search(letter, text, re.IGNORECASE) or re.search(r"[a-zA-Z]", text):
            text = text[: found.start()] + key[0] + text[found.start() :]
        else:
            text += f"({key[0]}{original[key.end()].upper()})"  # the custom in other scripts
        translation = replace(translation, text=text)
    return translation.render(lambda text: re.sub(r'["\\]', r"\\\g<0>", text))


def _access_key(value: str) -> re.Match[str] | None:
    key = _ACCESS_KEY.search(value)
    return key if key and _marked(value).text.count(key[0]) == value.count(key[0]) == 1 else None


def _without_access_key(value: str) -> str:
    key = _access_key(value)
    return value.replace(key[0], "") if key else value
