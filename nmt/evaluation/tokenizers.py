"""Choose the tokenizer with which sacreBLEU cuts text into BLEU's words. Nothing is downloaded."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from sacrebleu.metrics.bleu import BLEU

from nmt.errors import NmtError, UsageError
from nmt.text.languages import base_language

log = logging.getLogger(__name__)

_BY_LANGUAGE = {
    "zh": "zh",
    "yue": "zh",
    "lzh": "zh",
    "wuu": "zh",
    "ja": "ja-mecab",
    "ko": "ko-mecab",
}
# A language, its script, and the share of letters in that script above which a text is taken to
# be in it. Japanese is partly written in Han, so it comes before Chinese.
_SCRIPTS = (("ko", "[가-힯]", 0.3), ("ja", "[぀-ヿ]", 0.1), ("zh", "[㐀-鿿]", 0.3))


def usual_tokenizer(language: str | None, references: Sequence[str]) -> str:
    """Return the one that results in this language are published with, if it is installed."""
    language = base_language(language or "")
    if language not in _BY_LANGUAGE:  # test.ch and test.tw are seldom Chamorro and Twi
        language = _language_by_script(references)
    name = _BY_LANGUAGE.get(language, BLEU.TOKENIZER_DEFAULT)
    if command := _installation(name):
        log.warning(f"BLEU counts characters here. For the usual word-based score, run: {command}")
        return "char"
    return name


def require_tokenizer(name: str) -> str:
    """Return sacreBLEU's name for the value of `--tokenize`, or refuse one that cannot be used."""
    from sacrebleu.tokenizers.tokenizer_spm import SPM_MODELS
    from sacrebleu.utils import SACREBLEU_DIR

    if name not in BLEU.TOKENIZERS:
        raise UsageError(f"Unknown --tokenize {name!r}. Choose {', '.join(BLEU.TOKENIZERS)}.")
    if name in SPM_MODELS:
        url = SPM_MODELS[name]["url"]
        path = Path(SACREBLEU_DIR, "models", Path(url).name)
        if not path.is_file():  # sacreBLEU would download it
            raise NmtError(
                f"--tokenize {name} needs a model. Download {url}, and save it as {path}"
            )
        return str(SPM_MODELS[name]["signature"])  # since `spm` is a deprecated name
    if command := _installation(name):
        raise NmtError(f"--tokenize {name} needs MeCab and its dictionary. Run: {command}")
    return name


def _installation(name: str) -> str | None:
    """Return the command that installs what a tokenizer lacks, or None if it works."""
    try:
        BLEU(tokenize=name)
    except RuntimeError:
        return f'pip install "sacrebleu[{name.removesuffix("-mecab")}]"'
    return None


def _language_by_script(lines: Sequence[str]) -> str:
    text = "".join(lines)
    letters = sum(map(str.isalpha, text))
    found = (
        code for code, script, share in _SCRIPTS if len(re.findall(script, text)) > share * letters
    )
    return next(found, "")
