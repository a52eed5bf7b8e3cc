"""Find what Android's build refuses in a file of strings, and its reader here lets pass."""

import re
from collections.abc import Iterator
from pathlib import Path

from nmt.checking.entries import Rejection
from nmt.formats.catalogues.android import ANDROID
from nmt.formats.core.document import read_source
from nmt.formats.core.xml_tree import parse_as
from nmt.text.faults import Fault, FaultKind

_ESCAPED = re.compile(r'(?s)\\.|"(?:[^"\\]|\\.)*+"?')


def rejections(path: Path, encoding: str) -> Iterator[Rejection]:
    source = read_source(path, ANDROID, encoding)
    if not source.text.strip():
        return
    for resource in parse_as(source, "resources", "Android's resources").children():
        for element in [resource] if resource.name == "string" else resource.children("item"):
            text, line = "".join(element.texts()), source.line(element.start)
            if "'" in _ESCAPED.sub("", text):
                detail = "Android refuses a bare apostrophe. Write \\' for it"
                yield Rejection(line, "", text, Fault(FaultKind.INVALID, detail))
