"""Parse a gettext catalogue, keeping each part's offsets. polib would rewrite every entry."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.formats.core.source import Source

_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
_FORMAT_FLAG = re.compile(r"[,\s](?:possible-)?([\w+-]+)-format\b")
_TOKEN = re.compile(
    rf"[\s\ufeff]*+(?:(?P<comment>#.*)|(?P<field>(?P<key>msgctxt|msgid(?:_plural)?|msgstr(?:\[\d+\])?)"
    rf"(?:\s*+{_STRING})++)|(?P<other>.+))"
)


@dataclass(frozen=True)
class Field:
    start: int
    end: int
    value: str  # with its escapes


@dataclass
class Entry:
    comments: list[Field] = field(default_factory=list)
    fields: dict[str, Field] = field(default_factory=dict)  # by keyword, in order

    @property
    def start(self) -> int:
        """Return the offset of the entry's first keyword."""
        return next(iter(self.fields.values())).start

    @property
    def start_of_comments(self) -> int:
        return self.comments[0].start if self.comments else self.start

    def comments_with(self, *signs: str) -> list[Field]:
        """Return its flags for `#,` and its notes of an earlier source for `#|`."""
        return [comment for comment in self.comments if comment.value.startswith(signs)]

    @property
    def targets(self) -> dict[str, Field]:
        return {key: each for key, each in self.fields.items() if key.startswith("msgstr")}

    @property
    def flags(self) -> str:
        return " ".join(each.value for each in self.comments_with("#,"))

    @property
    def formats(self) -> list[str]:
        """`c` for the flag `c-format`. `no-c-format` gives `no-c`, which is no format's name."""
        return _FORMAT_FLAG.findall(self.flags)

    @property
    def key(self) -> tuple[str | None, str]:
        context = self.fields.get("msgctxt")
        return context.value if context else None, self.fields["msgid"].value

    @property
    def is_begun(self) -> bool:
        return any(target.value for target in self.targets.values())

    @property
    def is_header(self) -> bool:
        return not self.fields["msgid"].value and "msgctxt" not in self.fields


def read_entries(source: Source) -> Iterator[Entry]:
    entry = Entry()
    for token in _TOKEN.finditer(source.text.rstrip()):
        kind, key = str(token.lastgroup), token["key"] or ""
        start, end = token.span(kind)
        if kind == "other":
            raise source.error(
                start, "not a comment, a keyword or a quoted string. Check its quotation marks."
            )
        if entry.targets and not key.startswith("msgstr"):
            yield entry
            entry = Entry()
        if token[kind].startswith("#~"):
            entry.comments.clear()  # they were an obsolete entry's
        elif kind == "comment":
            entry.comments.append(Field(start, end, token[kind]))
        elif key in entry.fields or ("msgid" in entry.fields) == (key in ("msgctxt", "msgid")):
            raise source.error(start, f"{key} is out of place. An entry is a msgid, then a msgstr.")
        else:
            entry.fields[key] = Field(start, end, "".join(re.findall(_STRING, token[kind])))
    if entry.targets:
        yield entry
    elif entry.fields:
        raise source.error(entry.start, 'the entry has no msgstr. Add msgstr "".')


def write_field(key: str, value: str) -> str:
    """Return a keyword and its value as gettext writes them: a line for each line of the value."""
    lines = re.findall(r"(?:[^\\]|\\[^n])*+\\n|.+", value)
    return (
        f'{key} "{value}"'
        if len(lines) < 2
        else "\n".join([f'{key} ""', *(f'"{s}"' for s in lines)])
    )
