"""Describe the public interface as plain data: commands, options, exported names, signatures.

`python tests/interface.py > tests/fixtures/released.json` records it at a release.
"""

import inspect
import json

from typer.main import get_command

import nmt
from nmt.commands.app import build_app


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
            for spelling in parameter.opts
        }
        for name, command in get_command(build_app()).commands.items()
    }


def signatures():
    """For each exported function, class and public method, its parameters in order."""
    found = {}
    for name in nmt.__all__:
        value = getattr(nmt, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            found[name] = []
            continue
        found[name] = _parameters(value)
        if inspect.isclass(value):
            for method, function in inspect.getmembers(value, inspect.isroutine):
                if not method.startswith("_"):
                    found[f"{name}.{method}"] = _parameters(function)
    return found


def _parameters(function):
    return [
        {
            "name": parameter.name,
            "keyword_only": parameter.kind is parameter.KEYWORD_ONLY,
            "default": None if parameter.default is parameter.empty else repr(parameter.default),
        }
        for parameter in inspect.signature(function).parameters.values()
    ]


if __name__ == "__main__":
    print(json.dumps({"commands": commands(), "signatures": signatures()}, indent=1))
