"""How a run reads, searches and writes: plain translations, or a JSON object for each."""

import json
from dataclasses import asdict, dataclass

from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.text.lines import DEFAULT_ENCODING
from nmt.translation import Translation

# Some readers of JSON lines break at these too.
_ESCAPED_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@dataclass(frozen=True)
class Style:
    beam: int = DEFAULT_BEAM
    n_best: int | None = None
    as_json: bool = False
    with_origin: bool = False
    encoding: str = DEFAULT_ENCODING

    def render(self, results: list[Translation]) -> bytes:
        return "".join(f"{self._line(result)}\n" for result in results).encode()

    def _line(self, result: Translation) -> str:
        if not self.as_json:
            return result.translation
        fields = asdict(result)
        if self.n_best is None:
            del fields["alternatives"]
        if not self.with_origin:
            del fields["origin"]
        return json.dumps(fields, ensure_ascii=False).translate(_ESCAPED_SEPARATORS)
