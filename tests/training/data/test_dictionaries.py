"""`--dictionary`, as far as the run's folder."""

import pytest
from support import TINY, toy_pairs, train_tiny, write

import nmt
from nmt.errors import NmtError
from nmt.training.run.folder import RunFolder


def test_entries_go_to_each_direction_with_their_languages_and_nowhere_else(tmp_path, caplog):
    rows = [f"{en}\t{de}\t{de[::-1]}" for en, de in toy_pairs(100)]
    corpus = write(tmp_path / "all.tsv", ["en\tde\tfr", *rows])
    words = write(tmp_path / "words.csv", ["de,en", "Höhle,cave", "Ŋuß,nut"])
    options = {"corpus": corpus, "source_language": "en", "target_language": ["de", "fr"]}
    options |= {"both_ways": True, "steps": 1, "set": TINY}
    plain = nmt.train(**options, output=tmp_path / "plain")
    result = nmt.train(**options, output=tmp_path / "m", dictionary=words)
    assert [*map(RunFolder(result.output).read_dictionary, range(4))] == [
        [("cave", "Höhle"), ("nut", "Ŋuß")],
        [],
        [("Höhle", "cave"), ("Ŋuß", "nut")],
        [],
    ]
    assert "Dictionary  2 translations of 2 headwords, from de to en" in caplog.text
    weights = ((each.output / "model.safetensors").read_bytes() for each in (plain, result))
    assert next(weights) == next(weights)
    assert RunFolder(result.output).read_dev(0) == RunFolder(plain.output).read_dev(0)
    assert nmt.info(result.output).pairs == nmt.info(plain.output).pairs

    for folder, given in (plain.output, words), (result.output, None):
        with pytest.raises(NmtError, match="different --dictionary"):
            nmt.train(**options, output=folder, dictionary=given)


def test_a_dictionary_in_other_languages_is_refused(files, tmp_path):
    words = write(tmp_path / "words.csv", ["es,fr", "perro,chien"])
    with pytest.raises(NmtError, match=r"words\.csv"):
        train_tiny(files, tmp_path / "m", steps=1, dictionary=words)
