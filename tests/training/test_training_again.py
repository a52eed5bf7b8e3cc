"""Fine-tuning keeps what its base can do, and is judged on sentences that neither has seen."""

import shutil

import numpy as np
import pytest
from support import toy_pairs, train_tiny, write, write_pairs

import nmt
from nmt.store.finding import starter_folder
from nmt.training.run.folder import CORPUS, REHEARSED, RunFolder
from nmt.training.run.state import read_state
from nmt.training.start.general_text import english_sentences

PAIRS, MORE = toy_pairs(1100)[:800], toy_pairs(1100)[800:]
CORRECTIONS = [(source, f"{target} ja") for source, target in MORE[:30]]
ONCE = {"validations": 1}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """It translates both ways, a little, and has 32 dev pairs."""
    folder = tmp_path_factory.mktemp("base")
    settings = ONCE | {"learning_rate": 0.02}
    files = write_pairs(folder, PAIRS)
    return train_tiny(files, folder / "m", settings, steps=80, both_ways=True).output


def fine_tune(base, folder, pairs, reverse=False, set=None, steps=1, **options):
    files = write_pairs(folder, pairs)[:: -1 if reverse else 1]
    return train_tiny(files, folder / "m", ONCE | (set or {}), model=base, steps=steps, **options)


def ways(result):
    return [str(each) for each in read_state(RunFolder(result.output).state).config.each_direction]


def stored(path, kind, index=0):
    folder = RunFolder(path)
    config = read_state(folder.state).config
    decode = folder.read_tokenizer(config).decode
    dataset = folder.read_dataset(config.architecture, kind, index)
    pairs = dataset.take(np.arange(len(dataset)))
    return {(decode(source.tolist()), decode(target.tolist())) for source, target in pairs}


def test_corrections_lose_no_direction_and_nothing_on_the_bases_dev_set(base, tmp_path, caplog):
    result = fine_tune(base, tmp_path, CORRECTIONS, steps=60, set={"learning_rate": 0.02})
    assert caplog.text.index("--memory") < caplog.text.index("Step 0")
    assert [str(each) for each in nmt.info(result.output).directions] == ["en to de", "de to en"]
    assert stored(result.output, CORPUS) == {*CORRECTIONS}
    for index, target in enumerate(["de", "en"]):
        assert RunFolder(result.output).read_dev(index) == RunFolder(base).read_dev(index)
        assert stored(result.output, REHEARSED, index) == stored(base, CORPUS, index)
        src, ref = write_pairs(tmp_path, RunFolder(base).read_dev(index), target)
        src, ref = src.rename(tmp_path / "src.txt"), ref.rename(tmp_path / "ref.txt")
        before, after = nmt.evaluate(
            src=src, ref=ref, model=[base, result.output], target_language=target
        ).systems
        assert after.chrf.score >= before.chrf.score
    assert [each.kind for each in result.verdict.advice] == ["memory"]


@pytest.mark.parametrize(("more", "held_out"), [(40, 0), (200, 40)])
def test_a_corpus_that_has_grown_keeps_the_bases_dev_set(base, tmp_path, more, held_out):
    result = fine_tune(base, tmp_path, PAIRS + MORE[:more])
    old, dev = ({*RunFolder(each).read_dev(0)} for each in (base, result.output))
    assert old <= dev
    assert len(dev - old) == len(dev & {*MORE}) == held_out
    assert stored(result.output, CORPUS) == {*PAIRS, *MORE[:more]} - dev
    assert result.verdict.judgements[0].level != "unknown"


def test_a_new_dev_set_has_only_new_pairs_also_after_a_model_in_between(base, tmp_path):
    between = fine_tune(base, tmp_path / "between", CORRECTIONS).output
    shouted = [(source.upper(), f"{target}.") for source, target in PAIRS[:300]]
    folder = RunFolder(fine_tune(between, tmp_path, shouted + MORE).output)
    assert len(folder.read_dev(0)) >= 30
    assert {*folder.read_dev(0)} <= {*MORE[30:]}
    assert folder.read_base_dev(0) == RunFolder(base).read_dev(0)
    assert read_state(folder.state).inheritance.knows_base_corpus


def test_a_corrected_sentence_is_not_rehearsed_as_it_was(base, tmp_path):
    wrong = min(stored(base, CORPUS))
    result = fine_tune(base, tmp_path, [(wrong[0], "ganz anders"), *CORRECTIONS])
    assert stored(result.output, REHEARSED) == stored(base, CORPUS) - {wrong}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"reverse": True}, ["de to en", "en to de"]),
        ({"target_language": "fr"}, ["en to fr", "en to de"]),
        ({"target_language": "fr", "set": {"rehearsal": 0}}, ["en to fr"]),
    ],
)
def test_a_new_direction_joins_the_bases(tiny, tmp_path, options, expected):
    result = fine_tune(tiny, tmp_path, CORRECTIONS, **options)
    assert result.best_step == 1
    assert ways(result) == expected
    state = read_state(RunFolder(result.output).state)
    mixture = RunFolder(result.output).read_mixture(state.config, None, state.inheritance)
    assert len({(*part.tokenizer.prefix,) for part in mixture.parts}) == len(expected)


def test_a_variety_of_the_bases_language_is_not_a_new_direction(base, tmp_path):
    words = write(tmp_path / "words.csv", ["en,de", "cave,Höhle"])
    result = fine_tune(base, tmp_path, CORRECTIONS, target_language="de-DE", dictionary=words)
    assert RunFolder(result.output).read_dictionary(1) == [("Höhle", "cave")]
    assert ways(result) == ["en to de", "de to en"]


def test_a_base_with_no_run_rehearses_its_own_translations_and_is_not_judged(base, tmp_path):
    bare = shutil.copytree(base, tmp_path / "bare", ignore=shutil.ignore_patterns("run"))
    result = fine_tune(bare, tmp_path, CORRECTIONS)
    assert ways(result) == ["en to de", "de to en"]
    assert all(read_state(RunFolder(result.output).state).inheritance.rehearsed)
    assert [each.level for each in result.verdict.judgements] == ["unknown", "unknown"]
    assert result.dev_chrf == result.scores[0].chrf  # agreement with the base is no score


def test_a_published_model_is_specialised_and_its_result_keeps_its_direction(
    pretrained, tmp_path, caplog
):
    settings = {"dev_sentences": 2, "rehearsal": 0}
    first = fine_tune(pretrained("T5"), tmp_path / "first", PAIRS[:200], set=settings)
    assert "The result is for en to de" in caplog.text
    second = fine_tune(first.output, tmp_path, CORRECTIONS, True, {"dev_sentences": 2})
    assert ways(second) == ["de to en", "en to de"]
    assert RunFolder(second.output).read_dev(1) == RunFolder(first.output).read_dev(0)
    assert fine_tune(first.output, tmp_path, CORRECTIONS, True, {"dev_sentences": 2}, 2).steps == 2


def test_general_text_is_rehearsed_and_other_text_measured(tmp_path):
    result = fine_tune(starter_folder(), tmp_path, MORE, set={"dev_sentences": 4})
    rehearsed = {source for source, _ in stored(result.output, REHEARSED)}
    measured = {source for source, _ in RunFolder(result.output).read_general()}
    assert measured
    assert rehearsed
    assert rehearsed | measured <= {*english_sentences()}
    assert not rehearsed & measured
