"""Keep a YAML anchor that an update copies into a file from taking over that file's own aliases."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count

import yaml

from nmt.formats.core.edits import Edit
from nmt.formats.core.reading import read_units
from nmt.formats.core.source import Source
from nmt.formats.core.units import UnitId


def rename_clashing_anchors(source: Source, output: Source) -> Iterator[Edit]:
    """Rename each anchor of the source whose name the output has given to another node."""
    if "&" not in source.text or "&" not in output.text:
        return
    own, taken = _anchors(source), _anchors(output)
    renamed = {
        name: next(new for number in count(2) if (new := f"{name}_{number}") not in own | taken)
        for name, path in own.items()
        if taken.get(name, path) != path
    }
    for token in yaml.scan(source.text, yaml.SafeLoader) if renamed else ():
        if isinstance(token, yaml.AnchorToken | yaml.AliasToken) and token.value in renamed:
            yield Edit.fixed(token.start_mark.index + 1, token.end_mark.index, renamed[token.value])


def _anchors(source: Source) -> dict[str, UnitId]:
    """Return the keys of the node that has each anchor."""
    nodes = list(read_units(source).root.walk())
    found = {}
    for token in yaml.scan(source.text, yaml.SafeLoader):
        if isinstance(token, yaml.AnchorToken):
            index = bisect_right(nodes, token.start_mark.index, key=lambda each: each[1].start)
            found[token.value] = nodes[index - 1][0]
    return found
