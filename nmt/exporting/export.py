"""`nmt.export`: write beside the output folder, check, and only then move into place."""

import json
import logging
import tempfile
from dataclasses import asdict, dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from nmt.errors import WRITABLE, NmtError, UsageError, explained
from nmt.exporting import ctranslate2, huggingface, pretrained
from nmt.exporting.agreement import check_agreement
from nmt.exporting.card import model_card
from nmt.store.config import CARD, DEV, IN_NOTES, NOTES, RUN, numbered, read_json
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.finding import open_model
from nmt.store.folder import ModelFolder
from nmt.system.files import PARTIAL, PathLike
from nmt.text.languages import closest_language

log = logging.getLogger(__name__)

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
    with explained(f"write {output}", WRITABLE):
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", output.resolve().parent) as name:
            staging = Path(name)
            if folder.in_transformers:
                checked = _write_pretrained(folder.in_transformers, target.LIBRARY, staging)
            else:
                checked = _write_transformer(folder, target, staging, check=installed)
            files = sorted(path.name for path in staging.iterdir())
            stored = asdict(folder.config)
            notes = {key: stored[key] for key in IN_NOTES} | {"files": files}
            output.mkdir(exist_ok=True)
            for path in earlier:
                path.unlink(missing_ok=True)
            # Written first, so that even an interrupted export is recognised as ours.
            (output / NOTES).write_text(json.dumps(notes, indent=2), encoding="utf-8")
            for file in files:
                (staging / file).replace(output / file)
    if not checked:
        log.warning(f"The export is not checked. For that, run: pip install {target.LIBRARY}")
    if any(each.has_aids for each in folder.config.training.scores):
        log.warning(
            "The export has only the weights. Without the model's corpus and word list, it "
            "translates less well than `nmt translate` does."
        )
    return Export(output, format, checked)


def _write_transformer(folder: ModelFolder, target: ModuleType, staging: Path, check: bool) -> int:
    """Write the export with its card. Return the number of sentences that were compared."""
    target.write(folder, staging)
    config = folder.config
    tokenizers = [folder.in_direction(each).load_tokenizer() for each in config.each_direction]
    tags = [[each.source_pieces[token] for token in each.prefix] for each in tokenizers]
    in_code = "".join(f'"{tag}", ' if target is ctranslate2 else f'"{tag} " + ' for tag in tags[0])
    usage = target.USAGE.format(tag=in_code)
    for direction, own in zip(config.directions, tags, strict=False):
        usage += f"\n# For {direction}, open the source with {' '.join(own) or 'no tag'}"
    (staging / CARD).write_text(model_card(folder, target.LIBRARY, usage), encoding="utf-8")
    if not check:
        return 0
    model, checked = folder.load_model(), 0
    for index, (tokenizer, own) in enumerate(zip(tokenizers, tags, strict=True)):
        dev = folder.path / RUN / numbered(DEV[0], index)
        greedy = partial(target.greedy, staging, "".join(f"{tag} " for tag in own))
        checked += check_agreement(model, tokenizer, dev, target.LIBRARY, greedy)
    return checked


def _write_pretrained(folder: PretrainedFolder, library: str, staging: Path) -> int:
    """A model of many languages keeps them all, and is checked in one direction."""
    pretrained.write(folder, library, staging)
    config = folder.config
    sources, targets = config.source_languages, config.target_languages
    source = closest_language("en", sources) or config.source_language
    target = next((code for code in targets if code != source), config.target_language)
    if config.directions:
        example = folder.in_direction(config.directions[0])
    else:
        example = folder.for_languages(source, closest_language("de", targets) or target)
    card = model_card(folder, library, pretrained.usage(example, library))
    (staging / CARD).write_text(card, encoding="utf-8")
    tokenizer = example.load_tokenizer()
    greedy = partial(pretrained.greedy, library, staging, tokenizer)
    dev = folder.path / RUN / DEV[0]
    return check_agreement(example.load_in_torch(), tokenizer, dev, library, greedy)


def _earlier_export(output: Path, model: Path) -> list[Path]:
    """Return the files of an earlier export in `output`. No other file may be replaced."""
    if output.resolve() == model.resolve():
        raise UsageError("-m and -o name the same folder. Export into a new one.")
    if output.is_file():
        raise NmtError(f"{output} is a file. Give -o a new or empty folder.")
    if (output / RUN).exists():
        raise NmtError(f"{output} holds a training run. Give -o a new or empty folder.")
    present = [path for path in output.glob("*") if not path.name.startswith(".")]
    if present and not (output / NOTES).exists():
        raise NmtError(
            f"{output} holds other files, such as {present[0].name}. Give -o a new or empty folder."
        )
    ours = read_json(output / NOTES, optional=True).get("files", [])
    return [path for path in present if path.name in ours]
