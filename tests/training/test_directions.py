"""Several directions in one model, and text with no translation."""

import shutil
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from marian import write_marian
from support import (
    ROOT,
    TINY,
    cli,
    free_port,
    tiny_command,
    toy_pairs,
    train_tiny,
    write,
    write_pairs,
)

import nmt
from nmt.errors import NmtError, UsageError
from nmt.store.config import Direction
from nmt.store.finding import open_model
from nmt.training.data.mixture import Mixture, Part, sampled_sizes
from nmt.training.run import back_translation
from nmt.training.run.folder import SYNTHETIC, RunFolder
from nmt.training.run.state import read_state
from nmt.training.step.gradients import Gradients

PAIRS, NEW = toy_pairs(1000)[:700], toy_pairs(1000)[700:]
LEARNS = {"width": 32, "feed_forward": 64, "batch_tokens": 256, "validations": 1, "dropout": 0}
LEARNS |= {"copying": 0, "placeholders": 0, "joining": 0, "learning_rate": 0.02}


def share_right(translator, pairs):
    found = translator.translate([source for source, _ in pairs])
    words = [
        Counter(one.split()) & Counter(other.split())
        for one, (_, other) in zip(found, pairs, strict=True)
    ]
    return sum(each.total() for each in words) / sum(len(target.split()) for _, target in pairs)


def texts(folder, *dataset):
    run = RunFolder(folder)
    config = read_state(run.state).config
    tokenizer, data = run.read_tokenizer(config), run.read_dataset(config.architecture, *dataset)
    return [
        (*map(tokenizer.decode, map(np.ndarray.tolist, p)),)
        for p in data.take(np.arange(len(data)))
    ]


@pytest.fixture(scope="module")
def four_ways(tmp_path_factory):
    """English to German and to a third language, which spells German backwards; and both back."""
    folder = tmp_path_factory.mktemp("four")
    rows = [f"{en}\t{de}\t{de[::-1] if n % 4 == 0 else ''}" for n, (en, de) in enumerate(PAIRS)]
    options = {"corpus": write(folder / "all.tsv", ["en\tde\tfr", *rows]), "source_language": "en"}
    options |= {"target_language": ["de", "fr"], "both_ways": True, "set": TINY | LEARNS}
    return nmt.train(**options, output=folder / "m", steps=330, device="cpu")


def test_each_direction_is_learned_scored_and_chosen_by_its_target(four_ways):
    found = [(each.source, each.target) for each in four_ways.scores]
    assert found == [("en", "de"), ("en", "fr"), ("de", "en"), ("fr", "en")]
    assert four_ways.dev_chrf == pytest.approx(np.mean([each.chrf for each in four_ways.scores]))
    expected = {
        "de": NEW[:40],
        "fr": [(en, de[::-1]) for en, de in NEW[:40]],
        "en": [pair[::-1] for pair in NEW[:40]],
    }
    for target, pairs in expected.items():
        assert (
            share_right(nmt.Translator.load(four_ways.output, target_language=target), pairs) > 0.6
        )
    assert "en to fr: BLEU" in cli("info", four_ways.output).stdout


def test_a_direction_must_be_clear_and_must_have_been_trained(four_ways):
    with pytest.raises(UsageError, match=r"en to de, en to fr.*Choose with --to"):
        nmt.Translator.load(four_ways.output)
    with pytest.raises(NmtError, match="no de to fr"):
        nmt.Translator.load(four_ways.output, source_language="de", target_language="fr")
    assert (
        nmt.Translator.load(four_ways.output, source_language="fr").config.target_language == "en"
    )


def test_no_direction_trains_on_a_sentence_of_any_dev_set(four_ways):
    run = RunFolder(four_ways.output)
    dev = {side for index in range(4) for pair in run.read_dev(index) for side in pair}
    for index in range(4):
        assert dev.isdisjoint(side for pair in texts(run.path, "corpus", index) for side in pair)


def test_a_tag_in_the_users_text_is_only_text(four_ways):
    tokenizer = open_model(four_ways.output).for_languages("en", "de").load_tokenizer()
    (ids,) = tokenizer.encode_sources([">>fr<< red"])
    assert [tokenizer.pieces[i] for i in ids if len(tokenizer.pieces[i]) == 6][:1] == [">>de<<"]
    assert tokenizer.decode_source(ids) == ">>fr<< red"


@pytest.mark.parametrize("kind", ["huggingface", "ctranslate2"])
def test_an_export_keeps_the_directions(four_ways, tmp_path, kind):
    assert nmt.export(model=four_ways.output, output=tmp_path, format=kind).checked == 32
    assert "For en to fr, open the source with >>fr<<" in (tmp_path / "README.md").read_text()
    for target in ("de", "fr") if kind == "huggingface" else ():
        ours, theirs = (
            nmt.Translator.load(model, target_language=target, engine="torch")
            for model in (four_ways.output, tmp_path)
        )
        assert ours.config.decoding == theirs.config.decoding
        assert ours.translate(["red dog runs"]) == theirs.translate(["red dog runs"])


def test_small_parts_are_sampled_up_and_every_pair_comes_as_often():
    assert sampled_sizes([10_000, 100, 1]) == [10_000, 1000, 10]
    large, small = Mixture([Part(range(400), None), Part(range(25), None)]).epoch(
        np.random.default_rng(0)
    )
    assert sorted(large) == list(range(400))
    assert sorted(small) == sorted(4 * list(range(25)))


def test_both_ways_needs_the_languages(tmp_path):
    files = write(tmp_path / "a.txt", ["a", "b"]), write(tmp_path / "b.txt", ["A", "B"])
    with pytest.raises(UsageError, match="Give --from and --to"):
        train_tiny(files, tmp_path / "m", steps=1, both_ways=True)


@pytest.mark.parametrize("kind", ["ours", "OPUS-MT"])
def test_fine_tuning_adds_a_tag_for_the_new_direction_only(files, tiny, tmp_path, kind):
    base = tiny if kind == "ours" else write_marian(tmp_path / "base")
    settings = {"rehearsal": 0, "dev_sentences": 4, "learning_rate": 0.02}
    result = train_tiny(files, tmp_path / "m", settings, model=base, steps=70, both_ways=True)
    assert result.best_step
    folder = open_model(result.output)
    tokenizers = [folder.for_languages(None, code).load_tokenizer() for code in ("de", "en")]
    assert [[each.source_pieces[i] for i in each.prefix] for each in tokenizers] == [[], [">>en<<"]]


@pytest.mark.parametrize("family", ["T5", "NLLB-200"])
def test_a_pretrained_model_is_fine_tuned_both_ways(pretrained, tmp_path, family):
    # Each direction has one answer, so it is learned only if the model is told the direction.
    files = write_pairs(tmp_path, [(f"red {n}", f"hund {n}") for n in range(60)])
    settings = {"dev_sentences": 2, "validations": 1, "rehearsal": 0, "learning_rate": 0.03}
    train_tiny(files, tmp_path / "m", settings, model=pretrained(family), steps=70, both_ways=True)
    for source, target, word in ("red 7", "de", "hund"), ("hund 7", "en", "red"):
        translator = nmt.Translator.load(tmp_path / "m", target_language=target, engine="torch")
        assert word in translator.translate([source])[0]


@pytest.fixture(scope="module")
def mono(tmp_path_factory):
    """A function that trains with text that has no translation, and an unbroken run of it."""
    folder = tmp_path_factory.mktemp("mono")
    files, lines = write_pairs(folder, PAIRS), [target for _, target in NEW + PAIRS[:50]]
    text = write(folder / "text.de", [*lines, "", "---", lines[0]])

    def train(output, **options):
        options = {"mono": text, "steps": 260, "set": LEARNS | {"reverse_share": 0.7}} | options
        return train_tiny(files, output, **options)

    return train, train(folder / "m").output


def test_new_sentences_are_translated_back_marked_and_trained_on(mono):
    _, folder = mono
    synthetic, sources = texts(folder, SYNTHETIC), {target: source for source, target in NEW}
    assert nmt.info(folder).synthetic_pairs == len(synthetic) > 0.9 * len(NEW)
    right = [{*source.split()} == {*sources[target].split()} for source, target in synthetic]
    assert np.mean(right) > 0.5
    state = read_state(RunFolder(folder).state)
    real, made = RunFolder(folder).read_mixture(state.config, state.back_translation).parts
    for part in real, made:
        ((source, _),) = part.dataset.take(np.array([0]))
        assert (source[0] == part.tokenizer.end) == (part is made)
    assert share_right(nmt.Translator.load(folder), NEW[:40]) > 0.8  # with no --to


def test_a_run_stopped_before_during_and_after_the_turn_ends_on_the_same_bytes(
    mono, tmp_path, monkeypatch
):
    (train, whole), stops = mono, {30, 200, "translating"}

    def stopping(function, place):
        def call(*given):
            if place(given) in stops:
                stops.remove(place(given))
                signal.raise_signal(signal.SIGINT)
            return function(*given)

        return call

    monkeypatch.setattr(Gradients, "compute", stopping(Gradients.compute, lambda given: given[2]))
    translate = stopping(back_translation._synthetic_pairs, lambda _: "translating")
    monkeypatch.setattr(back_translation, "_synthetic_pairs", translate)
    for has_pairs in False, False, True:
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "m")
        assert bool(nmt.info(tmp_path / "m").synthetic_pairs) == has_pairs
    weights = [f / "model.safetensors" for f in (whole, train(tmp_path / "m").output)]
    assert weights[0].read_bytes() == weights[1].read_bytes()


def test_other_text_is_noticed_and_a_larger_budget_goes_on(mono, tmp_path):
    train, whole = mono
    folder = shutil.copytree(whole, tmp_path / "m")
    for other in None, write(tmp_path / "other.de", ["rot"]):
        with pytest.raises(NmtError, match="different --mono"):
            train(folder, mono=other)
    assert train(folder, steps=265).steps == 265


def test_with_too_short_a_budget_it_says_so_and_trains_as_without(files, tiny, tmp_path, caplog):
    text = write(tmp_path / "text.txt", [target for _, target in NEW])
    result = train_tiny(files, tmp_path / "m", steps=30, threads=1, mono=text)
    assert "--mono is not used: in 30 steps" in caplog.text
    assert (result.output / "model.safetensors").read_bytes() == (
        tiny / "model.safetensors"
    ).read_bytes()


def test_a_reverse_direction_that_does_not_translate_writes_no_pairs(mono, tmp_path, caplog):
    result = mono[0](tmp_path / "m", steps=6)
    assert "does not yet translate well enough" in caplog.text
    assert (result.steps, nmt.info(result.output).synthetic_pairs) == (6, 0)
    state = read_state(RunFolder(result.output).state)
    assert state.plan == state.back_translation.plain_plan
    assert any(each.kind == "time" and each.needs_new_folder for each in result.verdict.advice)


def test_the_language_of_the_text_comes_from_its_name_or_is_given(files, tmp_path):
    text, forced = (
        write(tmp_path / "text.en", ["Ein Satz. " * 20 + "Noch einer."]),
        {"reverse_share": 0.5},
    )
    with pytest.raises(UsageError, match="add --both-ways"):
        train_tiny(files, tmp_path / "m", steps=2, mono=text)
    with pytest.raises(UsageError, match="say which language"):
        train_tiny(files, tmp_path / "m", steps=2, both_ways=True, mono=write(tmp_path / "t", "a"))
    train_tiny(files, tmp_path / "m", forced, steps=2, mono=f"German={text}")
    assert RunFolder(tmp_path / "m").read_mono(0) == ["Ein Satz.", "Noch einer."]


def prefixes(folder, directions):
    config, run = read_state(RunFolder(folder).state).config, RunFolder(folder)
    return [(*run.read_tokenizer(config, Direction(*each)).prefix,) for each in directions]


def test_varieties_of_a_language_are_told_apart(files, tiny, tmp_path):
    rows = ["en\tde-AT\tde-CH", *(f"{en}\t{de}\t{de} ja" for en, de in PAIRS[:60])]
    options = {"source_language": "en", "target_language": ["de-AT", "de-CH"], "steps": 1}
    corpus = write(tmp_path / "a.tsv", rows)
    nmt.train(corpus=corpus, output=tmp_path / "a", model=tiny, set={"rehearsal": 0}, **options)
    assert len({*prefixes(tmp_path / "a", [("en", "de-AT"), ("en", "de-CH")])}) == 2


@pytest.mark.parametrize(("source", "back"), [("de-AT", "de-AT"), ("de", "und")])
def test_a_corpus_within_one_language_has_a_reverse_of_its_own(files, tmp_path, source, back):
    text, forced = write(tmp_path / "text.de", ["Ein Satz."]), {"reverse_share": 0.5}
    train_tiny(files, tmp_path / "m", forced, steps=2, mono=text, source_language=source)
    assert len({*prefixes(tmp_path / "m", [(source, "de"), ("de", back)])}) == 2


def test_an_export_of_unnamed_languages_is_not_taken_for_its_reverse(files, tmp_path):
    unnamed = [shutil.copy(path, tmp_path / f"{n}.txt") for n, path in enumerate(files)]
    text = write(tmp_path / "text", ["Ein Satz."])
    train_tiny(unnamed, tmp_path / "m", {"reverse_share": 0.5}, steps=2, mono=text)
    nmt.export(model=tmp_path / "m", output=tmp_path / "hf", format="huggingface")
    assert open_model(tmp_path / "hf").load_tokenizer().prefix == []


def test_both_ways_shares_a_dev_set_that_is_given_either_way(files, tmp_path):
    dev = write_pairs(tmp_path, NEW[:5], "dev")
    train_tiny(files, tmp_path / "m", steps=1, both_ways=True, dev_src=dev, dev_tgt=dev[::-1])
    assert RunFolder(tmp_path / "m").read_dev(1) == [pair[::-1] for pair in NEW[:5]]


def test_two_ranks_back_translate_once_and_go_on_together(tmp_path):
    files, text = write_pairs(tmp_path, PAIRS), write(tmp_path / "a.de", [de for _, de in NEW])
    settings = [f"--set={key}={value}" for key, value in (LEARNS | {"reverse_share": 0.9}).items()]
    command = tiny_command(files, tmp_path / "m", "--steps=200", "--mono", text, *settings)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    subprocess.run([*torchrun, "-m", "nmt", *command], check=True, timeout=120, cwd=ROOT)
    found = nmt.info(tmp_path / "m")
    assert (found.steps, found.finished, found.synthetic_pairs > 0) == (200, True, True)
