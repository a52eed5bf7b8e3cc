"""Read the tokenizer files of a transformers model. Mostly, that needs no transformers."""

import hashlib
import json
import tempfile
from importlib.util import find_spec
from pathlib import Path

from nmt.errors import WRITABLE, NmtError, explained
from nmt.store.config import RESTORE, read_json
from nmt.store.families.pretrained.families import M2M100, MBART50, NLLB, PLAIN_T5, Family, Stored
from nmt.store.published import INSTALL, M2M100_LANGUAGES
from nmt.system.files import cache_folder, write_whole
from nmt.tokenization.subwords import (
    M2M100_MODEL,
    M2M100_VOCABULARY,
    TOKENIZER_CONFIG,
    TOKENIZER_JSON,
    JsonSubwords,
    M2M100Subwords,
    Subwords,
)

T5_MODEL = "spiece.model"
_TAGS = "extra_special_tokens"
TOKENIZER_FILES = TOKENIZER_JSON, TOKENIZER_CONFIG, T5_MODEL, M2M100_MODEL, M2M100_VOCABULARY

# By model_type: the family whose tokenizer a lone SentencePiece model is, and the file's name.
_SENTENCEPIECE_ONLY = {
    "t5": (PLAIN_T5, T5_MODEL),
    "m2m_100": (NLLB, M2M100_MODEL),
    "mbart": (MBART50, M2M100_MODEL),
}


def require_libraries(*names: str) -> None:
    if not all(map(find_spec, names)):
        raise NmtError(f"This model needs more libraries. Run: {INSTALL}")


def read_subwords(folder: Path, stored: Stored) -> Subwords:
    settings = read_json(folder / TOKENIZER_CONFIG, optional=True)
    if settings.get("tokenizer_class") in ("MBartTokenizer", "MBartTokenizerFast"):
        raise NmtError(f"{folder} is an mBART-25 model. Of that kind, nmt runs only mBART-50.")
    settings.pop("auto_map", None)  # it names code to run, which a copy must not ask for either
    files = {TOKENIZER_CONFIG: json.dumps(settings, indent=2).encode()}
    family, model = _SENTENCEPIECE_ONLY[stored["model_type"]]
    names = [TOKENIZER_JSON]
    if stored["model_type"] == M2M100.model_type and (folder / M2M100_VOCABULARY).exists():
        names = [M2M100_MODEL, M2M100_VOCABULARY]
    elif (folder / model).exists() and not (folder / TOKENIZER_JSON).exists():
        names = [model]
    for name in names:
        with explained(f"read {folder / name}", RESTORE):
            files[name] = (folder / name).read_bytes()
    try:
        if M2M100_VOCABULARY in names:
            return M2M100Subwords(files, [f"__{code}__" for code in M2M100_LANGUAGES])
        require_libraries("tokenizers")
        if model in names:
            files[TOKENIZER_JSON] = _converted(files.pop(model), model, family, settings)
        return JsonSubwords(files)
    except NmtError:
        raise
    except Exception as error:  # the tokenizers library raises nothing more specific
        paths = " or ".join(str(folder / name) for name in names)
        raise NmtError(f"{paths} is damaged ({error}). {RESTORE}") from error


def _converted(model: bytes, name: str, family: Family, settings: Stored) -> bytes:
    """Return the tokenizer.json that transformers makes of a SentencePiece model. It is cached."""
    options = {}
    if family is NLLB:  # its language tags are listed only here
        options[_TAGS] = settings.get(_TAGS) or settings.get("additional_special_tokens")
    digest = hashlib.sha256(model + ascii((family.name, options)).encode()).hexdigest()[:16]
    path = cache_folder() / "tokenizers" / f"{digest}.json"
    if not path.exists():
        require_libraries("transformers")
        import transformers

        with explained("write a temporary file", WRITABLE), tempfile.TemporaryDirectory() as alone:
            Path(alone, name).write_bytes(model)
            tokenizer = getattr(transformers, family.tokenizer_class).from_pretrained(
                alone, **options
            )
        write_whole(path, tokenizer.backend_tokenizer.to_str().encode())
    return path.read_bytes()
