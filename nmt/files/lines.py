"""Write translations as lines of text, or of JSON."""

from collections.abc import Iterable

from nmt.files.options import FileOptions
from nmt.system.lines import json_line
from nmt.translating.results import Translation


def as_lines(results: Iterable[Translation], options: FileOptions, has_memory: bool) -> bytes:
    if options.as_json:
        return "".join(f"{_as_json(each, options, has_memory)}\n" for each in results).encode()
    return "".join(f"{each.translation}\n" for each in results).encode()


def _as_json(result: Translation, options: FileOptions, has_memory: bool) -> str:
    fields = dict(vars(result))
    del fields["sentences"], fields["segments"], fields["faults"], fields["marked"]
    for name in "alternatives", "matches", "examples":
        fields[name] = list(map(vars, fields[name]))
    if options.n_best is None:
        del fields["alternatives"]
    if not has_memory:
        del fields["origin"]
    for name in "repairs", "matches", "examples":
        if not fields[name]:
            del fields[name]
    return json_line(fields)
