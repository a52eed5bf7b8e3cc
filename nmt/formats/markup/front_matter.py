"""The YAML, TOML or JSON that opens a Markdown page, of which readers see title and summary."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress

import yaml

from nmt.formats.core.edits import Edit, Fact
from nmt.spans.marked import Marked
from nmt.spans.protection import protect

FRONT_MATTER = re.compile(
    r"---[ \t]*+\n(?P<yaml>(?:.*+\n)*?)(?:---|\.\.\.)[ \t]*+$|\+\+\+\n(?P<toml>(?:.*+\n)*?)\+\+\+$"
    r'|(?P<json>\{\n\s*+"(?:.*+\n)*?\})$',
    re.MULTILINE,
)
_TEXT_KEYS = "title|linkTitle|subtitle|description|summary|excerpt|sidebar_label"
_TOML_STRING = re.compile(
    rf"(?m)^(?:{_TEXT_KEYS}) *= *"
    r"""("{3}(?s:.+?)"{3}|'{3}(?s:.+?)'{3}|"(?:[^"\\\n]|\\.)++"|'[^'\n]++')|^\["""
)
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_PIECE = re.compile(rf'"(?:{_TEXT_KEYS})"\s*+:\s*+({_JSON_STRING})|{_JSON_STRING}|[{{}}]')


def edits(text: str) -> Iterator[Edit]:
    found = FRONT_MATTER.match(text)
    if found and found["yaml"]:
        for key, node in _yaml_entries(found["yaml"]):
            if re.fullmatch(_TEXT_KEYS, key) and node.tag.endswith(":str") and node.value.strip():
                start = found.start("yaml") + node.start_mark.index
                written = found["yaml"][node.start_mark.index : node.end_mark.index].rstrip()
                if written[0] not in "&*!":  # an anchor or a tag, which others may depend on
                    quoted = _as_yaml if written[0] not in "\"'" else _in_quotes
                    yield _edit(start, start + len(written), node.value, quoted)
    elif found and found["toml"]:
        for entry in _TOML_STRING.finditer(text, *found.span("toml")):
            if not entry[1]:  # the page's own keys end where a table begins
                break
            with suppress(tomllib.TOMLDecodeError):
                yield _edit(*entry.span(1), tomllib.loads(f"x={entry[1]}")["x"], _in_quotes)
    elif found and found["json"]:
        depth = 0
        for piece in _JSON_PIECE.finditer(text, *found.span("json")):
            depth += (piece[0] == "{") - (piece[0] == "}")
            if piece[1] and depth == 1:
                with suppress(json.JSONDecodeError):
                    yield _edit(*piece.span(1), json.loads(piece[1]), _in_quotes)


def facts(text: str) -> Iterator[Fact]:
    if (found := FRONT_MATTER.match(text)) and found["yaml"]:
        entries = ((key, node.tag) for key, node in _yaml_entries(found["yaml"]))
        yield Fact(0, found.end(), tuple(entries))
    elif found and found["toml"]:
        with suppress(tomllib.TOMLDecodeError):
            yield Fact(0, found.end(), tuple(tomllib.loads(found["toml"])))


def _yaml_entries(text: str) -> list[tuple[str, yaml.Node]]:
    with suppress(yaml.YAMLError):
        if isinstance(root := yaml.compose(text, yaml.SafeLoader), yaml.MappingNode):
            return [(str(key.value), value) for key, value in root.value]
    return []


def _edit(start: int, end: int, value: str, quoted: Callable[[str], str]) -> Edit:
    def write(translation: Marked) -> str:
        return quoted(translation.render())

    return Edit(start, end, [protect(" ".join(value.split()))], write)


def _as_yaml(text: str) -> str:
    """Return the text bare, unless YAML would then read something else."""
    bare = yaml.safe_dump({"key": text}, allow_unicode=True, width=float("inf")) == f"key: {text}\n"
    return text if bare else _in_quotes(text)


def _in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which is a string in YAML and TOML too
