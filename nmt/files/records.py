"""The record beside an output: for each unit, digests of its source and of what was written.

Its lines are in the output's own order, with blank lines between them, so git merges the record
wherever it can merge the output.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from nmt.errors import NmtError

VERSION = 1
DIGEST_BYTES = 6

# Who made a translation, unless it is a draft: then it is the digest of the model and the glossary.
PERSON = "person"
DOUBTFUL = "doubtful"  # a person's, which may be of another source
COPIED = "copied"  # from the source or from a memory, so no other model would do better
REVIEWED = "reviewed"  # a draft that a reviewer saw and left, so it is not made again
REJECTED = "rejected"  # it would have damaged the file, which has the source in its place

WHOLE_FILE = "file"  # the key of the entry for all of a file's bytes
NONE = "-"

_HEADING = """\
nmt record {}
# `nmt translate --update` learns from this what has changed. Commit it with the translation.
# Digests of a unit's key, its source, its source's words and its translation; and who made that.
# After a draft's maker comes a digest of the translations that led it, if any did.
"""
_ENTRY = re.compile(
    r"(?m)^([\w-]+) ([\w-]+) ([\w-]+) ([\w,.-]+) (\w+)(?: (\w+))?(?: # (.*?))?\s*?$"
)
_ACCESS_KEY = re.compile(r" ?\([&_]\w\)|(?<!&)&(?=[^\W_])(?!\w+;)|_(?=[^\W_])")
_CODE = re.compile(r"`[^`]++`|<code>[^<]++")
_SPACE_AT_SIGN = re.compile(r" (?=\W)|(?<=\W) ")


class Entry(NamedTuple):
    key: str
    source: str
    words: str  # of the source, whatever its case, spacing and access key
    target: str
    maker: str
    lead: str = ""  # of a draft: the pairs that matched or led it, from a memory or its own file
    # Of what a review has settled, the lead is a digest of the rows that were merged.
    note: str = ""  # tells a person which unit a doubtful entry is for

    @property
    def is_persons(self) -> bool:
        return self.maker in (PERSON, DOUBTFUL)

    @property
    def is_settled(self) -> bool:
        return self.is_persons or self.maker == REVIEWED

    def is_old_draft(self, maker: str) -> bool:
        return not self.is_settled and self.maker not in (maker, COPIED)


class Record:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(entries)

    @classmethod
    def parse(cls, text: str, name: str) -> "Record":
        """Other lines are passed over, so the marks of a merge conflict do no harm."""
        version = re.search(r"(?m)^\W?nmt record (\d+)", text)
        if version and int(version[1]) > VERSION:
            raise NmtError(f"{name} was written by a newer nmt. Upgrade nmt to use it.")
        return cls(Entry(*fields) for fields in _ENTRY.findall(text))

    def __str__(self) -> str:
        lines = (
            " ".join(filter(None, entry[:6])) + (f" # {entry.note}" if entry.note else "")
            for entry in self.entries
        )
        return _HEADING.format(VERSION) + "".join(f"\n{line}\n" for line in lines)

    @cached_property
    def by_key(self) -> dict[str, list[Entry]]:
        groups = defaultdict(list)
        for entry in self.entries:
            groups[entry.key].append(entry)
        return dict(groups)

    def find(self, key: str, target: str = "") -> Entry | None:
        """Where a merge has left two entries for a key, prefer the one with this target."""
        entries = self.by_key.get(key, ())
        return max(entries, key=lambda entry: entry.target == target, default=None)


def digest(content: str | bytes) -> str:
    encoded = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return blake2b(encoded, digest_size=DIGEST_BYTES).hexdigest()


def key_of(unit_id: object) -> str:
    return digest(json.dumps(unit_id))


def words_of(text: str) -> str:
    """Return what stays the same if only a text's case, spacing or access key is changed.

    A capital inside a word counts, as in MBps, and so do a word in capitals among others, and any
    change in `code`.
    """
    code, text = "".join(_CODE.findall(text)), _ACCESS_KEY.sub("", text)
    words = text.lower().split() if text.isupper() else text.split()
    return _SPACE_AT_SIGN.sub("", " ".join(w.lower() if w.istitle() else w for w in words)) + code


def quoted(text: str) -> str:
    """Return the start of a text, on one line, for a note or a warning."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return f'"{line}"' if len(line) <= 60 else f'"{line[:59]}…"'
