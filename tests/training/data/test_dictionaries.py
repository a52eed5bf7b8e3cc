"""`--dictionary`, as far as the run's folder."""

import numpy as np
import pytest
from support import TINY, toy_pairs, train_tiny, write

import nmt
from nmt.errors import NmtError
from nmt.store.config import read_config
from nmt.training.run.folder import RunFolder


def entries(path, index):
    folder, config = RunFolder(path), read_config(path)
    if not (dataset := folder.read_dictionary(config, index)):
        return None
    decode = folder.read_tokenizer(config).decode
    pairs = dataset.take(np.arange(len(dataset)))
    return [(decode(source.tolist()), decode(target.tolist())) for source, target in pairs]


def test_entries_go_to_each_direction_with_their_languages_and_nowhere_else(tmp_path, caplog):
    rows = [f"{en}\t{de}\t{de[::-1]}" for en, de in toy_pairs(100)]
    corpus = write(tmp_path / "all.tsv", ["en\tde\tfr", *rows])
    words = write(tmp_path / "words.csv", ["de,en", "Höhle,cave", "Ŋuß,nut"])
    options = {"corpus": corpus, "source_language": "en", "target_language": ["de", "fr"]}
    options |= {"both_ways": True, "steps": 1, "set": TINY}
    plain = nmt.train(**options, output=tmp_path / "plain")
    result = nmt.train(**options, output=tmp_path / "m", dictionary=words)
    assert [entries(result.output, index) for index in range(4)] == [
        [("cave", "Höhle"), ("nut", "Ŋuß")],
        None,
        [("Höhle", "cave"), ("Ŋuß", "nut")],
        None,
    ]
    assert "Dictionary  2 translations of 2 headwords, from de to en" in caplog.text
    assert "Ŋ" in RunFolder(result.output).read_tokenizer(read_config(result.output)).pieces
    assert RunFolder(result.output).read_dev(0) == RunFolder(plain.output).read_dev(0)
    assert nmt.info(result.output).pairs == nmt.info(plain.output).pairs

    for folder, given in (plain.output, words), (result.output, None):
        with pytest.raises(NmtError, match="different --dictionary"):
            nmt.train(**options, output=folder, dictionary=given)


def test_a_dictionary_in_other_languages_is_refused(files, tmp_path):
    words = write(tmp_path / "words.csv", ["es,fr", "perro,chien"])
    with pytest.raises(NmtError, match=r"words\.csv"):
        train_tiny(files, tmp_path / "m", steps=1, dictionary=words)
