"""Read and write a model's tokenizer, of either kind. No torch."""

from pathlib import Path

from nmt.config import CONFIG, RESTORE, TOKENIZER, ModelConfig, TokenizerFiles
from nmt.errors import NmtError, explained
from nmt.files import write_whole
from nmt.text.marian_tokenizer import FILES, MarianTokenizer
from nmt.text.tokenizer import JointTokenizer, Tokenizer

TOKENIZER_NAMES = TOKENIZER, *FILES.values()


def read_tokenizer(folder: Path, config: ModelConfig, mend: str = RESTORE) -> Tokenizer:
    """For `config`'s first target language."""
    paths = {role: folder / name for role, name in config.tokenizer.files.items()}
    tokenizer: Tokenizer
    if config.tokenizer.kind == JointTokenizer.kind:
        tokenizer = JointTokenizer.load(paths["model"], mend)
    else:
        tokenizer = _marian(paths, mend).into(config.target_language)
    shape = config.architecture
    for size, stated in (
        (tokenizer.size, shape.vocabulary),
        (tokenizer.source_size, shape.source_vocabulary),
    ):
        if size != stated:
            path = paths.get("model") or paths["vocabulary"]
            raise NmtError(f"{path} has {size:,} pieces, but {CONFIG} says {stated:,}. {mend}")
    return tokenizer


def _marian(paths: dict[str, Path], mend: str) -> MarianTokenizer:
    files = {}
    for role, path in paths.items():
        with explained(f"read {path}", mend):
            files[role] = path.read_bytes()
    try:
        return MarianTokenizer(files)
    except (RuntimeError, OSError, KeyError, TypeError, ValueError) as error:
        names = ", ".join(map(str, paths.values()))
        fault = f"no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"One of {names} is damaged ({fault}). {mend}") from error


def write_tokenizer(folder: Path, tokenizer: Tokenizer, names: TokenizerFiles) -> None:
    for role, content in tokenizer.files.items():
        write_whole(folder / names.files[role], content)
