"""`nmt.export`: write beside the output folder, check, and only then move into place."""

import json
import logging
import tempfile
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from nmt.errors import WRITABLE, NmtError, UsageError, explained
from nmt.exporting import ctranslate2, huggingface
from nmt.exporting.agreement import check_agreement
from nmt.exporting.card import model_card
from nmt.store.config import read_json
from nmt.store.families.marian import NOTES
from nmt.store.finding import open_model
from nmt.system.files import PARTIAL, PathLike

log = logging.getLogger(__name__)

_CONFIG_KEYS_IN_NOTES = "source_languages", "target_languages", "decoding"
FORMATS = {"ctranslate2": ctranslate2, "huggingface": huggingface}


@dataclass(frozen=True)
class Export:
    output: Path
    format: str
    checked: int  # sentences that were translated both ways; 0 without the target's library


def export(*, output: PathLike, format: str, model: PathLike | None = None) -> Export:
    """Write a model, or the starter, as a folder for CTranslate2 or for transformers."""
    if format not in FORMATS:
        raise UsageError(f"Unknown --format {format!r}. Choose {' or '.join(FORMATS)}.")
    target, folder, output = FORMATS[format], open_model(model), Path(output)
    installed = find_spec(target.LIBRARY) is not None
    if target is ctranslate2 and not installed:
        raise NmtError("This format needs its library. Run: pip install ctranslate2")
    earlier = _earlier_export(output, folder.path)
    checkpoint = folder.load()
    with explained(f"write {output}", WRITABLE):
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", output.resolve().parent) as name:
            staging = Path(name)
            target.write(checkpoint, staging)
            card = model_card(checkpoint, folder.path, target.LIBRARY, target.USAGE)
            (staging / "README.md").write_text(card, encoding="utf-8")
            checked = check_agreement(checkpoint, folder.path, staging, target) if installed else 0
            files = sorted(path.name for path in staging.iterdir())
            stored = asdict(checkpoint.config)
            notes = {key: stored[key] for key in _CONFIG_KEYS_IN_NOTES} | {"files": files}
            output.mkdir(exist_ok=True)
            for path in earlier:
                path.unlink(missing_ok=True)
            # Written first, so that even an interrupted export is recognised as ours.
            (output / NOTES).write_text(json.dumps(notes, indent=2), encoding="utf-8")
            for file in files:
                (staging / file).replace(output / file)
    if not checked:
        log.warning(f"The export is not checked. For that, run: pip install {target.LIBRARY}")
    return Export(output, format, checked)


def _earlier_export(output: Path, model: Path) -> list[Path]:
    """Return the files of an earlier export in `output`. No other file may be replaced."""
    if output.resolve() == model.resolve():
        raise UsageError("-m and -o name the same folder. Export into a new one.")
    if output.is_file():
        raise NmtError(f"{output} is a file. Give -o a new or empty folder.")
    present = [path for path in output.glob("*") if not path.name.startswith(".")]
    if present and not (output / NOTES).exists():
        raise NmtError(
            f"{output} holds other files, such as {present[0].name}. Give -o a new or empty folder."
        )
    ours = read_json(output / NOTES, optional=True).get("files", [])
    return [path for path in present if path.name in ours]
