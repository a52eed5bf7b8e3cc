"""Keep the links to a Markdown heading working, though its address is made from its words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from nmt.errors import NmtError
from nmt.formats.core.document import read_content
from nmt.formats.kinds import format_of

_LINK = re.compile(r"""(?:\]\(<?|\]: *|href=["']?|ref ")(?!\w+://)[^\s()"'#]{0,300}+#([\w%.-]++)""")
_GIVEN_ID = re.compile(r"""(?:\b(?:id|name)=["']?|\{:? *#)([\w.-]++)""")
_NOT_IN_ADDRESS = re.compile(r"\]\([^()]*+\)|<[^<>]*+>|[\W_]")


def linked_fragments(paths: Iterable[Path]) -> frozenset[str]:
    """Return the fragments, such as `usage` for `guide.md#usage`, that these pages link to."""
    fragments: set[str] = set()
    for path in paths:
        if not ((format := format_of(path)) and format.name in ("markdown", "mdx", "html")):
            continue
        with suppress(NmtError):  # it is reported when the file's turn comes
            fragments.update(_LINK.findall(read_content(path).decode(errors="replace")))
    return frozenset(fragments)


class Headings:
    """Site generators differ in the hyphens of an address, so only its letters are compared."""

    def __init__(self, text: str, linked: frozenset[str]) -> None:
        self._fragments = defaultdict(list)
        wanted = {*map(unquote, {*_LINK.findall(text), *linked})} - {*_GIVEN_ID.findall(text)}
        for fragment in sorted(filter(re.compile(r"[\w.-]+").fullmatch, wanted)):
            self._fragments[_letters(fragment)].append(fragment)
        self._seen: Counter[str] = Counter()

    def fragments_of_next(self, heading: str) -> list[str]:
        """Return the fragments that lead to this heading. A second `Usage` is at `usage-1`."""
        letters = _letters(heading)
        number = self._seen[letters] or ""
        self._seen[letters] += 1
        return self._fragments.get(f"{letters}{number}", [])


def _letters(text: str) -> str:
    return _NOT_IN_ADDRESS.sub("", text).casefold()
