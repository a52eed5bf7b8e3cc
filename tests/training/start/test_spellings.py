"""A run learns its corpus's spelling, writes all its text so, and hands it on."""

import pytest
from orthographies import made_up_pairs, written
from support import train_tiny, write_pairs

import nmt
from nmt.store.config import read_config
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import read_state

PAIRS = made_up_pairs(200)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spelled")
    files = write_pairs(folder, written(PAIRS[20:], "ʼ", "ʼ", "’") + written(PAIRS[20:30], "`"))
    dev_src, dev_tgt = write_pairs(folder, written(PAIRS[:20], "´"), "dev")
    options = {"dev_src": dev_src, "dev_tgt": dev_tgt, "both_ways": True}
    return train_tiny(files, folder / "model", steps=1, threads=1, **options).output


def test_the_corpus_and_the_dev_set_are_written_in_the_usual_form(model):
    assert read_config(model).training.pairs == 2 * 180  # the ten typed twice count once
    for name in "dev.source.txt", "dev-2.target.txt":
        lines = (model / "run" / name).read_text().splitlines()
        assert lines == [line for line, _ in written(PAIRS[:20], "ʼ")]
    translator = nmt.Translator.load(model, target_language="de")
    assert not {*"".join(translator.engine.tokenizer.pieces)} & {*"’`´"}
    lines = [f"ye{form} tö ie{form} kie." for form in "'’ʼꞌ´`‘"]
    assert len({each.score for each in translator.translate_in_detail(lines)}) == 1


def test_fine_tuning_keeps_the_bases_spelling_and_learns_a_new_languages(model, tmp_path):
    pairs = zip(written(PAIRS[100:], "'"), written(PAIRS[100:], "7"), strict=True)
    src, tgt = write_pairs(tmp_path, [(one, other) for (one, _), (other, _) in pairs])
    files = src, tgt.rename(tmp_path / "train.qaa")
    output = train_tiny(files, tmp_path / "tuned", model=model, steps=1, threads=1).output
    before, after = (
        read_config(model).spellings,
        read_state(RunFolder(output).state).config.spellings,
    )
    assert after == before | {"qaa": after["qaa"]}
    assert after["qaa"].letters == ["7"]
