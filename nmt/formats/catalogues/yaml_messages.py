"""YAML catalogues, such as Rails's and Symfony's."""

import json
import re
import textwrap
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import partial

import yaml

from nmt.formats.catalogues import keyed
from nmt.formats.catalogues.mappings import mark_language, mark_plural_forms, syntaxes_of
from nmt.formats.catalogues.yaml_anchors import rename_clashing_anchors
from nmt.formats.core.density import MAX_DEPTH, too_deep
from nmt.formats.core.format import IF_TEXT, Format, Holds
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.spacing import leading_space
from nmt.formats.core.tree import Node
from nmt.formats.core.values import Value

_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")  # an anchor and a tag
_STRING_TAGS = None, "!", "tag:yaml.org,2002:str"
_RESOLVER = yaml.resolver.Resolver()
_MOST_ALIASED_KEYS = 1_000_000


class _Anchors:
    """The nodes that have anchors. Aliases of aliases can stand for far more than a file holds."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._aliased_keys = 0

    def keys_of(self, source: Source, place: int, anchor: str) -> frozenset[Hashable]:
        if not (node := self.nodes.get(anchor)):
            raise source.error(place, "an alias has no anchor above it. Mend it there.")
        keys = node.inherited | {child.key for child in node.children or ()}
        self._aliased_keys += len(node.inherited) + len(node.children or ())
        if self._aliased_keys > _MOST_ALIASED_KEYS:
            message = f"aliases repeat over {_MOST_ALIASED_KEYS:,} keys. Split the file."
            raise source.error(place, message)
        return keys


def read(source: Source) -> Reading:
    # Events, and not `compose`, which gives an alias the place of its anchor.
    events = yaml.parse(source.text, yaml.SafeLoader)
    root, anchors = None, _Anchors()
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent) and root:
                raise source.error(_start(event), "a second YAML document. Give it its own file.")
            if isinstance(event, yaml.NodeEvent):
                root = _node(source, "", _start(event), event, events, [], anchors)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise source.error(
            mark.index if mark else getattr(error, "position", 0),
            f"not valid YAML ({problem}). Mend it there.",
        ) from error
    if not root or (root.value and root.is_blank):
        return keyed.reading(source, Node.file(source.text, []))
    if root.children is None:
        raise source.error(root.start, "no keys. ", *IF_TEXT)
    for path, node in root.walk():
        if path[-2:] == ("date", "order") or node.key == "round_mode":  # Rails's settings
            node.children = node.value = None
    mark_language(source, root)
    mark_plural_forms(source, root)
    return keyed.reading(source, root, syntaxes_of)


def _start(event: yaml.Event) -> int:
    return int(event.start_mark.index) if event.start_mark else 0


def _end(event: yaml.Event) -> int:
    return int(event.end_mark.index) if event.end_mark else 0


def _node(
    source: Source,
    key: Hashable,
    start: int,
    event: yaml.Event,
    events: Iterator[yaml.Event],
    flows: list[bool],
    anchors: _Anchors,
) -> Node:
    """`flows` says of each enclosing collection whether it is in brackets."""
    if isinstance(event, yaml.ScalarEvent):
        node = _scalar(source.text, key, start, event, any(flows))
    elif isinstance(event, yaml.CollectionStartEvent):
        node = _collection(source, key, start, event, events, flows, anchors)
    else:
        keys = anchors.keys_of(source, start, getattr(event, "anchor", ""))
        return Node(key, start, _end(event), inherited=keys)
    if event.anchor:
        anchors.nodes[event.anchor] = node
    return node


def _collection(
    source: Source,
    key: Hashable,
    start: int,
    event: yaml.CollectionStartEvent,
    events: Iterator[yaml.Event],
    flows: list[bool],
    anchors: _Anchors,
) -> Node:
    if len(flows) > MAX_DEPTH:
        raise too_deep(source, start, "values")
    is_flow, children = bool(event.flow_style), list[Node]()
    inner = partial(_node, source, events=events, flows=[*flows, is_flow], anchors=anchors)
    while not isinstance(first := next(events), yaml.CollectionEndEvent):
        place, name = _start(first), len(children)
        if isinstance(event, yaml.MappingStartEvent):
            inner("", place, first)  # passes over a key that is a collection
            children.append(inner(getattr(first, "value", name), place, next(events)))
        else:
            dash = place if is_flow else source.text.rfind("-", 0, place)
            children.append(inner(name, dash, first))
    if is_flow:
        node = Node(key, start, _end(first), children, _end(event), ",", is_indented=True)
    else:
        line_end = source.text.find("\n", start, children[0].start)
        inner_start = (line_end if line_end > 0 else children[0].start) if flows else 0
        node = Node(key, start, children[-1].end, children, inner_start, is_indented=True)
    merged = (each for child in children if child.key == "<<" for _, each in child.walk())
    node.inherited = frozenset(name for each in merged for name in each.inherited)
    return node


def _scalar(text: str, key: Hashable, start: int, event: yaml.ScalarEvent, in_flow: bool) -> Node:
    properties = _PROPERTIES.match(text, _start(event), _end(event))
    first = properties.end() if properties else _start(event)
    written = text[first : _end(event)].rstrip()
    end = first + len(written)
    if not event.value:
        return Node.message(key, start, end, Value(first, end, ""))
    tag = _RESOLVER.resolve(yaml.ScalarNode, event.value, (not event.style, False))  # type: ignore[no-untyped-call]
    if event.tag not in _STRING_TAGS or (tag not in _STRING_TAGS and not event.tag):
        return Node(key, start, end)
    # A block's last line ends are its header's business.
    value = event.value.rstrip("\n") if event.style in ("|", ">") else event.value
    encode = partial(_encoded, written, in_flow, event.value[len(value) :])
    return Node.message(key, start, end, Value(first, end, value, encode))


def _encoded(written: str, in_flow: bool, ending: str, text: str) -> str:
    """Return the text in the style of `written`, or in double quotes if that cannot hold it."""
    for candidate in _in_style(written, text), json.dumps(text + ending, ensure_ascii=False):
        with suppress(yaml.YAMLError, ValueError):
            read = yaml.safe_load(f"{{key: {candidate}}}" if in_flow else f"key: {candidate}\n")
            if read in ({"key": text + ending}, {"key": text + ending[:1]}):
                return candidate
    return yaml.safe_dump(text + ending, default_style='"', width=float("inf")).strip()


def _in_style(written: str, text: str) -> str:
    if written[0] == "'":
        return "'" + text.replace("'", "''") + "'"
    if written[0] == '"':
        return json.dumps(text, ensure_ascii=False)
    if written[0] not in "|>":
        return text
    header, *lines = written.split("\n")
    indent = leading_space(next(filter(str.strip, lines), ""))
    if written[0] == ">":
        width = max(60, *map(len, lines)) - len(indent)
        fill = partial(textwrap.fill, width=width, break_long_words=False, break_on_hyphens=False)
        text = re.sub(r"\n+", r"\n\g<0>", text)
        text = "\n".join(map(fill, text.split("\n")))
    return f"{header}\n{textwrap.indent(text, indent)}"


YAML = Format(
    "yaml",
    "yaml yml",
    read,
    Holds.ONE_LANGUAGE,
    may_hold_settings=True,
    avoid_clashes=rename_clashing_anchors,
)
