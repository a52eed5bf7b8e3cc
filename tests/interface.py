"""Describe the public interface as plain data: commands, Python names, routes and JSON keys.

`python tests/interface.py > tests/fixtures/released.json` records it at a release.
"""

import dataclasses
import inspect
import json
import tempfile
from operator import attrgetter
from pathlib import Path

from serving import serving
from support import FIXTURES, cli, log_of, toy_pairs, train_tiny, write, write_pairs
from typer.main import get_command

import nmt
from nmt.commands.app import build_app

# The calls that the user docs show. A result's fields are public, but its constructor is not.
CALLS = (
    *("check", "evaluate", "export", "info", "serve", "train"),
    *("Translator.load", "Translator.translate", "Translator.translate_in_detail"),
    "Translator.translate_file",
)
UNDOCUMENTED_PARAMETERS = {("Translator.translate_in_detail", "matches")}


def commands():
    """For each command, each spelling of an option, with what a script can rely on."""
    return {
        name: {
            spelling if spelling.startswith("-") else f"argument {parameter.metavar}": {
                "required": parameter.required,
                "repeatable": parameter.multiple or parameter.nargs == -1,
                "flag": getattr(parameter, "is_flag", False),
                "default": parameter.default,
            }
            for parameter in command.params
            for spelling in parameter.opts + parameter.secondary_opts
        }
        for name, command in get_command(build_app()).commands.items()
    }


def parameters(call):
    return [
        {
            "name": parameter.name,
            "keyword_only": parameter.kind is parameter.KEYWORD_ONLY,
            "default": None if parameter.default is parameter.empty else repr(parameter.default),
        }
        for parameter in inspect.signature(attrgetter(call)(nmt)).parameters.values()
        if (call, parameter.name) not in UNDOCUMENTED_PARAMETERS
    ]


def attributes(name):
    """Return the fields and properties of a result that `nmt` exports. Other names have none."""
    exported = getattr(nmt, name)
    if not dataclasses.is_dataclass(exported):
        return []
    properties = inspect.getmembers(exported, lambda member: isinstance(member, property))
    names = [field.name for field in dataclasses.fields(exported)] + [key for key, _ in properties]
    return sorted(name for name in names if not name.startswith("_"))


def key_paths(value):
    """Return every key in a JSON value, with those above it: `systems.bleu.score`."""
    if isinstance(value, list):
        return sorted({path for item in value for path in key_paths(item)})
    if not isinstance(value, dict):
        return []
    below = (f"{key}.{path}" for key, item in value.items() for path in key_paths(item))
    return sorted([*value, *below])


def command_keys(trained, scratch):
    """Return the JSON keys of each command, and of the log of `trained`, a new model's folder."""

    def printed(*arguments, stdin=None):
        lines = cli(*arguments, "--json", stdin=stdin).stdout
        return key_paths(json.loads(lines) if arguments[0] == "evaluate" else _objects(lines))

    memory = ["en\tde", "Hello.\tServus.", "I have 3 old dogs.\tIch habe 3 alte Hunde."]
    memory = write(scratch / "memory.tsv", memory)
    text = write(scratch / "a.de", ["Der Hund schläft im Garten."])
    pairs = toy_pairs(200)
    source, target = write_pairs(scratch, [*pairs, (pairs[0][0], pairs[0][0])])
    # An exact match, a near one that is repaired, and a close one that is only offered.
    matches = "Hello.\nI have 4 old dogs.\nI have 3 old cats."
    return {
        "translate": printed("translate", stdin="Hello."),
        "translate --n-best": printed("translate", "--n-best", 2, stdin="Hello."),
        "translate --memory": printed("translate", "--memory", memory, stdin=matches),
        "evaluate": printed("evaluate", "--hyp", text, "--ref", text),
        "check": printed("check", "--src", source, "--tgt", target),
        "info": printed("info", trained),
        "info, of several directions": printed("info", FIXTURES / "format-4" / "finished"),
        "log": key_paths(log_of(trained)),
    }


def _objects(lines):
    return [json.loads(line) for line in lines.splitlines()]


def server_answers():
    """For a request to each route, the answer's status and its JSON keys."""
    with serving() as client:
        uploaded = client.translate_file("a.txt", b"The red dog.", source="auto", format="text")
        replies = {
            "POST /translate": client.translate("The red dog.", source="auto", alternatives=1),
            "POST /translate, a list": client.translate(["<b>Red</b>"], format="html"),
            "POST /translate, refused": client.ask("/translate", {}),
            "POST /translate_file": uploaded,
            "POST /detect": client.ask("/detect", {"q": "The red dog."}),
            **{
                f"GET {path}": client.ask(path)
                for path in ("/languages", "/frontend/settings", "/health")
            },
        }
        answers = {
            name: {"status": reply.status, "keys": key_paths(reply.json)}
            for name, reply in replies.items()
        }
        for path in "/openapi.json", "/spec":
            reply = client.ask(path)
            answers[f"GET {path}"] = {"status": reply.status, "keys": sorted(reply.json["paths"])}
        answers["GET /download_file"] = {"status": client.download(uploaded).status, "keys": []}
        answers["GET /"] = {"status": client.ask("/").status, "keys": []}
    return answers


def record(scratch):
    trained = train_tiny(write_pairs(scratch, toy_pairs(200)), scratch / "model", steps=30).output
    return {
        "commands": commands(),
        "calls": {call: parameters(call) for call in CALLS},
        "names": {name: attributes(name) for name in nmt.__all__},
        "keys": command_keys(trained, scratch),
        "server": server_answers(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(record(Path(folder)), indent=1))
