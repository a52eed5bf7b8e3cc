from pathlib import Path

import pytest

from nmt.errors import NmtError
from nmt.text.languages import language_of, require_language


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("train.en", "en"), ("train.de.gz", "de"), ("train.hch", "hch"),
        ("news.de-en.fr.txt", "fr"),
        ("train.tok.pt-BR", "pt-BR"), ("train_es.txt", "es"), ("de.txt", "de"), ("train.tl", "tl"),
        ("train.src", None), ("train.tgt", None), ("train.txt", None), ("corpus.dev", None),
        ("a.bpe", None), ("a.csv", None), ("out.hyp", None), ("big.txt", None), ("63", None),
    ],
)  # fmt: skip
def test_languages_from_file_names(name, language):
    assert language_of(Path(name)) == language


def test_only_another_language_is_refused():
    for spelling in "de", "DE", "de-AT", "de_CH", "deu", "deu_Latn", "German":
        require_language("--to", spelling, ["de"])
    require_language("--to", "fr", [])
    with pytest.raises(NmtError, match="--to fr: this model translates to de"):
        require_language("--to", "fr", ["de"])
