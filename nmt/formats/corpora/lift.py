"""Read a lexicon in LIFT, as FieldWorks and WeSay write it: its senses, and their examples."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.errors import NmtError, counted
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pair, Pairs, Purpose, placed
from nmt.formats.corpora.senses import sense_pairs
from nmt.formats.corpora.xml_stream import read_elements
from nmt.formats.kinds import extension_of, head_of
from nmt.text.languages import base_language, same_language, same_variety, script_of

log = logging.getLogger(__name__)

_MOST_DEFINITION_WORDS = 4  # a longer definition explains the word, and does not translate it
# FieldWorks writes an affix with no hyphen, and says what it is in the entry's `morph-type`.
_AFFIX = re.compile(r"(?i)(?:pre|suf|in|circum|simul|supra|inter)fix")
_AUDIO = re.compile(r"(?i)-(?:zxxx|audio)\b")  # such a form's text is the name of a recording
_TRANSCRIPTION = re.compile(r"(?i)-(?:fon[a-z]+|ipa|etic|emic)\b")
_PRIVATE_USE = re.compile(r"(?i)q[a-t][a-z]|x")  # for a language that has no code

Texts = dict[str, str]  # by the tag of their writing system


@dataclass(frozen=True)
class _Item:
    """A sense of a word, or an example, in each language that it is given in."""

    line: int
    texts: Texts
    definitions: Texts
    is_example: bool = False


def is_lift(path: Path) -> bool:
    if extension_of(path) == "xml":
        return bool(re.search(r"<lift[\s>]", head_of(path)))
    return extension_of(path) == "lift"


def read_lift(path: Path, options: CorpusOptions) -> Pairs:
    """Yield a pair for each sense and example. A glossary gets each word's first sense alone."""
    items: list[_Item] = []
    headword_tags: Counter[str] = Counter()
    for _, entry in read_elements(path, options.encoding, "entry"):
        if not entry.get("dateDeleted"):
            # The lexical unit may be a bare stem, and the citation form is then the whole word.
            headword = _texts(entry, "lexical-unit/form") | _texts(entry, "citation/form")
            headword_tags.update(headword.keys())
            items += _items(entry, headword)
    if not items:
        return
    tags = _choose_tags(items, headword_tags, options, path)
    is_glossary, lacking, seen = options.purpose is Purpose.GLOSSARY, 0, set()
    for item in items:
        pairs = [] if item.is_example and is_glossary else _pairs(item, *tags)
        lacking += not (pairs or item.is_example)
        for pair in pairs:
            if (key := pair[0] if is_glossary else pair) not in seen:
                seen.add(key)
                yield placed(pair, str(path), item.line)
    if lacking:
        log.info(
            f"{path}: left out {counted(lacking, 'sense')} with no word in {tags[0]} or in "
            f"{tags[1]}, such as affixes and long definitions."
        )


def _items(entry: Any, headword: Texts) -> Iterator[_Item]:
    kinds = entry.iterfind("trait[@name='morph-type']")
    is_affix = any(_AFFIX.search(kind.get("value", "")) for kind in kinds)
    for sense in entry.iter("sense", "subsense"):
        glosses, definitions = _texts(sense, "gloss"), _texts(sense, "definition/form")
        if is_affix:
            yield _Item(sense.sourceline, {}, {})
        elif glosses or definitions or sense.find("subsense") is None:
            yield _Item(sense.sourceline, glosses | headword, definitions)
        for example in sense.iterfind("example"):
            texts: Texts = {}
            for translation in sorted(example.iterfind("translation"), key=_is_free):
                if "literal" not in translation.get("type", "").lower():
                    texts |= _texts(translation, "form")
            yield _Item(example.sourceline, texts | _texts(example, "form"), {}, is_example=True)


def _is_free(translation: Any) -> bool:
    return "free" in translation.get("type", "free").lower()


def _texts(element: Any, path: str) -> Texts:
    """Several glosses in one language are joined, as senses are."""
    texts: dict[str, list[str]] = {}
    for form in element.iterfind(path):
        tag = form.get("lang", "")
        text = " ".join("".join(form.xpath("text//text()")).split())  # with that of its spans
        if tag and text and not _AUDIO.search(tag):
            texts.setdefault(tag, []).append(text)
    return {tag: "; ".join(own) for tag, own in texts.items()}


def _pairs(item: _Item, *tags: str) -> list[Pair]:
    source, target = (item.texts.get(tag) or item.definitions.get(tag) for tag in tags)
    if not (source and target):
        return []
    if item.is_example:
        return [(source, target)]
    return [
        pair
        for pair in sense_pairs(source, target)
        if all(
            tag in item.texts or len(text.split()) <= _MOST_DEFINITION_WORDS
            for tag, text in zip(tags, pair, strict=True)
        )
    ]


def _choose_tags(
    items: list[_Item], headword_tags: Counter[str], options: CorpusOptions, path: Path
) -> tuple[str, str]:
    """Return one writing system for each side. By default, the headwords are the source."""
    counts = Counter(tag for item in items for tag in item.texts | item.definitions)
    # Of one language's writing systems, the everyday spelling is wanted.
    tags = sorted(counts, key=lambda tag: (bool(_TRANSCRIPTION.search(tag)), -counts[tag]))
    headwords = next((tag for tag in tags if tag in headword_tags), None)
    wanted = options.wanted_languages()
    sides = [_tag_for(code, tags, headwords) if code else None for code in wanted]
    contents = f"{path} has words in {', '.join(tags) or 'no language'}"
    for code, tag in zip(wanted, sides, strict=True):
        if code and not tag:
            raise OtherLanguages(f"{contents}, and none in {code}. Check --from and --to.")
    for side in (side for side in (0, 1) if not sides[side]):
        taken = {_language(tag) for tag in sides if tag}
        rest = [tag for tag in tags if _language(tag) not in taken]
        if headwords in rest:
            sides[side] = headwords
        elif len({*map(_language, rest)}) == 1:
            sides[side] = rest[0]
    source, target = sides
    if not (source and target) or source == target:
        raise NmtError(f"{contents}. Pick two languages with --from and --to.")
    options.found(wanted[0] or _language(source), wanted[1] or _language(target))
    return source, target


def _tag_for(code: str, tags: list[str], headwords: str | None) -> str | None:
    if exact := [tag for tag in tags if same_variety(tag, code)]:
        return exact[0]
    if related := [tag for tag in tags if same_language(_subtags(tag)[0], _subtags(code)[0])]:
        return min(related, key=lambda tag: _is_in_another_script(tag, code))
    # A project may have been set up with no code, as qaa-x-abc, for a small language that has one.
    is_small = len(base_language(_subtags(code)[0])) > 2
    if headwords and is_small and _PRIVATE_USE.fullmatch(_subtags(headwords)[0]):
        return headwords
    return None


def _is_in_another_script(tag: str, code: str) -> bool:
    scripts = [subtag.title() for subtag in _subtags(tag)[1:2] if len(subtag) == 4]
    return bool(_TRANSCRIPTION.search(tag)) or scripts not in ([], [script_of(code)])


def _language(tag: str) -> str:
    return base_language(_subtags(tag)[0])


def _subtags(tag: str) -> list[str]:
    return re.split("[-_]", tag)
