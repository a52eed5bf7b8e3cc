"""Read and write a model's tokenizer, of either kind. No torch."""

from pathlib import Path

from nmt.errors import NmtError, explained
from nmt.store.config import CONFIG, RESTORE, TOKENIZER, ModelConfig, TokenizerFiles
from nmt.system.files import write_whole
from nmt.tokenization.joint import JointTokenizer
from nmt.tokenization.marian import FILES, MarianTokenizer
from nmt.tokenization.tokenizer import Tokenizer

TOKENIZER_NAMES = TOKENIZER, *FILES.values()


def read_tokenizer(folder: Path, config: ModelConfig, advice: str = RESTORE) -> Tokenizer:
    """Load the tokenizer that `config` names, set to write its first target language."""
    paths = {role: folder / name for role, name in config.tokenizer.files.items()}
    tokenizer: Tokenizer
    if config.tokenizer.kind == JointTokenizer.kind:
        tokenizer = JointTokenizer.load(paths["model"], advice).into(config.target_language)
    else:
        tokenizer = _marian(paths, advice).into(config.target_language)
    shape = config.architecture
    for size, stated in (
        (tokenizer.size, shape.vocabulary),
        (tokenizer.source_size, shape.source_vocabulary),
    ):
        if size != stated:
            path = paths.get("model") or paths["vocabulary"]
            raise NmtError(f"{path} has {size:,} pieces, but {CONFIG} says {stated:,}. {advice}")
    return tokenizer


def _marian(paths: dict[str, Path], advice: str) -> MarianTokenizer:
    files = {}
    for role, path in paths.items():
        with explained(f"read {path}", advice):
            files[role] = path.read_bytes()
    try:
        return MarianTokenizer(files)
    except (RuntimeError, OSError, KeyError, TypeError, ValueError) as error:
        names = ", ".join(map(str, paths.values()))
        fault = f"no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"One of {names} is damaged ({fault}). {advice}") from error


def write_tokenizer(folder: Path, tokenizer: Tokenizer, names: TokenizerFiles) -> None:
    for role, content in tokenizer.files.items():
        write_whole(folder / names.files[role], content)
