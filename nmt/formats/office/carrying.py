"""Carry the wording of a translated paragraph into a new version of its file.

An editor renumbers links and styles whenever it saves, so the paragraph's markup cannot be copied.
Each of its tags is matched with the tag of the source that stands for the same thing.
"""

import re
from collections.abc import Hashable
from dataclasses import replace

from nmt.formats.core.edits import Edit
from nmt.formats.office.paragraphs import Kept, Pair, Paragraph, ParagraphEdit, Run
from nmt.spans.marked import Marked, Role, Span, TextOrSpan

_NAME = re.compile(r"<(?:\w+:)?([\w-]+)")
_LEFT_BY_EDITOR = re.compile(r"bookmark.*|soft-page-break")


class CannotCarry(Exception):
    """The paragraph has gained or lost something, such as a link, a comment or a tracked change."""


def carry(theirs: Edit, own: Edit) -> list[Marked]:
    """Return the texts of `theirs`, as translations for `own`."""
    if not (isinstance(theirs, ParagraphEdit) and isinstance(own, ParagraphEdit)):
        if len(theirs.texts) != len(own.texts):
            raise CannotCarry
        return list(theirs.texts)
    old, new = theirs.paragraph, own.paragraph
    tags = _match_pairs(old, new) | (codes := _match_codes(old, new))
    pieces: list[TextOrSpan] = []
    for piece in theirs.texts[0].smallest_pieces():
        if not (isinstance(piece, Span) and old.is_tag(piece)):
            pieces.append(piece)
        elif piece.text in tags:
            pieces.append(replace(piece, text=tags[piece.text]))
    counterparts, inner = {tag: old.codes[other] for other, tag in codes.items()}, list[Marked]()
    for tag, code in new.codes.items():
        other = counterparts.get(tag)
        if (
            isinstance(code, Kept)
            and isinstance(other, Kept)
            and len(code.inner) == len(other.inner)
        ):
            for pair in zip(other.inner, code.inner, strict=True):
                inner += carry(*pair) if pair[1].texts else []
        elif isinstance(code, Kept) and code.role is Role.MARK and not (other or code.inner):
            pieces.append(Span(tag, Role.MARK, markup=True))
        elif isinstance(code, Kept):
            raise CannotCarry
    return [Marked.of(pieces), *inner]


def _match_pairs(old: Paragraph, new: Paragraph) -> dict[str, str]:
    """Return the new tag for each old one that opens or closes a style or a link."""
    free, tags = dict(new.openings), dict[str, str]()
    for tag, pair in old.openings.items():
        alike = {name: each.opening for name, each in free.items() if _kind(each) == _kind(pair)}
        if not (found := _choose(alike, pair.opening)):
            if pair.opening or not _is_portable(pair.style.opening):
                raise CannotCarry
            found = f"<carried {tag[1:]}"  # a style that the person has added
            new.openings[found] = new.closings[_closing(found)] = pair
        free.pop(found, None)
        tags |= {tag: found, _closing(tag): _closing(found)}
    return tags


def _match_codes(old: Paragraph, new: Paragraph) -> dict[str, str]:
    """Return the new tag for each old one that stands for a field, a picture or the like."""
    free, tags = {tag: _markup(new.text, code) for tag, code in new.codes.items()}, {}
    for tag, code in old.codes.items():
        markup = _markup(old.text, code)
        alike = {name: each for name, each in free.items() if _name(each) == _name(markup)}
        if found := _choose(alike, markup):
            tags[tag] = found
            del free[found]
        elif isinstance(code, Run) and _is_portable(code.style.opening):
            tags[tag] = f"<carried {tag[1:]}"
            new.codes[tags[tag]] = code
        elif not _LEFT_BY_EDITOR.fullmatch(_name(markup)):
            raise CannotCarry
    return tags


def _choose(candidates: dict[str, str], markup: str) -> str | None:
    """Take one with the same markup, or else the only one."""
    same = next((tag for tag, each in candidates.items() if each == markup), None)
    return same or (next(iter(candidates)) if len(candidates) == 1 else None)


def _kind(pair: Pair) -> Hashable:
    return _name(pair.opening) or pair.style.look


def _markup(document: str, code: Kept | Run) -> str:
    return document[code.start : code.end] if isinstance(code, Kept) else code.text


def _name(markup: str) -> str:
    """Return the name of the element that begins this markup; or plain text as it is."""
    return found[1] if (found := _NAME.match(markup)) else markup


def _closing(tag: str) -> str:
    return f"</{tag[1:]}"


def _is_portable(opening: str) -> bool:
    """OpenDocument defines a run's style elsewhere in its file."""
    return "style-name" not in opening
