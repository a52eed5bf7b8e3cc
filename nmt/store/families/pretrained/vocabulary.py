"""Read the tokenizer files of a transformers model. That needs no transformers."""

import hashlib
import json
from importlib.util import find_spec
from pathlib import Path

from nmt.errors import NmtError, explained
from nmt.store.config import RESTORE, read_json
from nmt.store.families.pretrained.families import M2M100, MBART50, NLLB, Stored
from nmt.store.published import M2M100_LANGUAGES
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
TOKENIZER_FILES = TOKENIZER_JSON, TOKENIZER_CONFIG, T5_MODEL, M2M100_MODEL, M2M100_VOCABULARY

# In the order of their ids, which follow those of the SentencePiece model.
_MBART50_TAGS = (
    *("ar_AR", "cs_CZ", "de_DE", "en_XX", "es_XX", "et_EE", "fi_FI", "fr_XX", "gu_IN", "hi_IN"),
    *("it_IT", "ja_XX", "kk_KZ", "ko_KR", "lt_LT", "lv_LV", "my_MM", "ne_NP", "nl_XX", "ro_RO"),
    *("ru_RU", "si_LK", "tr_TR", "vi_VN", "zh_CN", "af_ZA", "az_AZ", "bn_IN", "fa_IR", "he_IL"),
    *("hr_HR", "id_ID", "ka_GE", "km_KH", "mk_MK", "ml_IN", "mn_MN", "mr_IN", "pl_PL", "ps_AF"),
    *("pt_XX", "sv_SE", "sw_KE", "ta_IN", "te_IN", "th_TH", "tl_XX", "uk_UA", "ur_PK", "xh_ZA"),
    *("gl_ES", "sl_SI"),
)


def require_libraries(*names: str) -> None:
    """Translating on the CPU needs none of the `pretrained` extra, but other work does."""
    if missing := [name for name in names if not find_spec(name)]:
        raise NmtError(
            f'This needs {" and ".join(missing)}. Run: pip install "nmt-cli[pretrained]"'
        )


def read_subwords(folder: Path, stored: Stored) -> Subwords:
    settings = read_json(folder / TOKENIZER_CONFIG, optional=True)
    if settings.get("tokenizer_class") in ("MBartTokenizer", "MBartTokenizerFast"):
        raise NmtError(f"{folder} is an mBART-25 model. Of that kind, nmt runs only mBART-50.")
    settings.pop("auto_map", None)  # it names code to run, which a copy must not ask for either
    files = {TOKENIZER_CONFIG: json.dumps(settings, indent=2).encode()}
    model = T5_MODEL if stored["model_type"] == "t5" else M2M100_MODEL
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
        if model in names:
            files[TOKENIZER_JSON] = _converted(files.pop(model), stored, settings)
        return JsonSubwords(files)
    except NmtError:
        raise
    except Exception as error:  # the tokenizers library raises nothing more specific
        paths = " or ".join(str(folder / name) for name in names)
        raise NmtError(f"{paths} is damaged ({error}). {RESTORE}") from error


def _converted(model: bytes, stored: Stored, settings: Stored) -> bytes:
    """Return the tokenizer.json for a SentencePiece model. It is cached, as it takes seconds."""
    kind, rows = stored["model_type"], stored.get("vocab_size", 0)
    digest = hashlib.sha256(model + ascii((kind, rows, settings)).encode()).hexdigest()[:16]
    path = cache_folder() / "tokenizers" / f"{digest}.json"
    if not path.exists():
        from nmt.tokenization import conversion

        if kind == NLLB.model_type:
            content = conversion.convert_nllb(model, _added_to_nllb(settings, conversion.MASK))
        elif kind == MBART50.model_type:
            content = conversion.convert_mbart50(model, _MBART50_TAGS)
        else:
            content = conversion.convert_t5(model, rows)
        write_whole(path, content.encode())
    return path.read_bytes()


def _added_to_nllb(settings: Stored, mask: str) -> list[str]:
    """Return the pieces that only tokenizer_config.json lists, in the order of their ids.

    If it gives no ids, the order is the one that transformers gives them.
    """
    by_id = {int(key): each for key, each in settings.get("added_tokens_decoder", {}).items()}
    tags = settings.get("extra_special_tokens") or settings.get("additional_special_tokens") or []
    return list(dict.fromkeys([*(by_id[key]["content"] for key in sorted(by_id)), mask, *tags]))
