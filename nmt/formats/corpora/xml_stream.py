"""Read an XML file as a stream of elements, with no entity expansion and no network."""

import logging
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree

from nmt.errors import NmtError
from nmt.system.encodings import XML_DECLARATION, decode
from nmt.system.lines import byte_chunks, open_bytes

log = logging.getLogger(__name__)

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# XML forbids these, but translation tools write them. lxml's `recover` would get past them,
# and then drop every later `&amp;` in silence.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0{0,6}(?:[0-8bcef]|1[0-9a-f]|fff[ef]|d[89a-f][0-9a-f]{2})|0{0,6}(?:[0-8]|1[124-9]|2[0-9]|3[01]));",
    re.IGNORECASE,
)
_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(\w{2,12};)")


def read_elements(path: Path, encoding: str, *names: str) -> Iterator[tuple[str, Any]]:
    """Yield each element that has one of these names, with its name. Each is then forgotten."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    element: Any
    try:
        for text in _without_forbidden(_texts(path, encoding), path):
            parser.feed(_HTML_ENTITY.sub(_as_references, text).encode())
            for fault in parser.feed_error_log.filter_from_fatals():
                # lxml lets an unknown entity pass here, and fails later with another message.
                raise _malformed(path, fault.line, fault.message)
            for _, element in parser.read_events():
                yield etree.QName(element).localname, element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        raise _malformed(path, error.lineno or 1, error.msg) from error


def _malformed(path: Path, line: int, fault: str) -> NmtError:
    return NmtError(
        f"{path}, line {line}: not well-formed XML ({fault}). Mend it there, or export the "
        "file again."
    )


def _as_references(entity: re.Match[str]) -> str:
    """Return `&#160;` for `&nbsp;`: tools write HTML entities, which XML does not know."""
    return "".join(f"&#{ord(character)};" for character in html5.get(entity[1], "")) or entity[0]


def _texts(path: Path, encoding: str) -> Iterator[str]:
    with open_bytes(path) as stream:
        texts = decode(byte_chunks(stream), str(path), encoding, XML_DECLARATION)
        yield next(texts, "").lstrip()  # XML allows nothing before its declaration
        yield from texts


def _without_forbidden(texts: Iterable[str], path: Path) -> Iterator[str]:
    """Yield the texts with a space for each character that XML forbids, and warn of any."""
    rest, line, count, first = "", 1, 0, 0
    for text in chain(texts, [None]):
        whole = rest + (text or "")
        # A character reference may be cut in two by the end of a chunk.
        cut = whole.rfind("&", -16) if text is not None else -1
        whole, rest = (whole, "") if cut < 0 else (whole[:cut], whole[cut:])
        if not first and (found := _FORBIDDEN.search(whole)):
            first = line + whole.count("\n", 0, found.start())
        whole, replaced = _FORBIDDEN.subn(" ", whole)
        yield whole
        line, count = line + whole.count("\n"), count + replaced
    if count:
        log.warning(
            f"{path}: read {count:,} character(s) that XML forbids as spaces, the first on line "
            f"{first}."
        )
