"""Fine-tuning of each pretrained family, through adapters."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from pretrained_folders import DIRECTION, FAMILIES, Theirs
from safetensors.torch import load_file
from support import ROOT, log_of, search, toy_pairs, train_tiny, write_pairs
from torch.testing import assert_close

import nmt
from nmt.engines.engine import engine_for
from nmt.engines.pytorch.engine import TorchEngine
from nmt.search.hypotheses import SearchSettings
from nmt.store.families.pretrained.model import stored_weights
from nmt.store.finding import open_model
from nmt.training.start.pretrained import characters_to_learn, write_grown_base
from nmt.training.step.adapters import AdaptedModel

QUICK = {"dev_sentences": 6, "validations": 1, "rehearsal": 0, "learning_rate": 0.03}


def fine_tune(files, output, base, set=None, **options):
    return train_tiny(files, output, QUICK | (set or {}), model=base, **options)


@pytest.fixture(scope="module")
def new_language(tmp_path_factory):
    pairs = [(source, f"Öŋ {target.split()[0]} kʷa") for source, target in toy_pairs(60)]
    return write_pairs(tmp_path_factory.mktemp("corpus"), pairs)


@pytest.mark.parametrize(
    ("family", "naming"),
    [
        ("T5", {"prefix": "translate English to Huichol: "}),
        ("MADLAD-400", {"prefix": "<2hch> "}),
        ("NLLB-200", {"tags": ("eng_Latn", "hch_Latn")}),
        ("M2M-100", {"tags": ("en", "__hch__")}),
        ("mBART-50", {"tags": ("en_XX", "hch_XX")}),
    ],
)
def test_new_letters_and_a_new_language_are_learned_and_load_in_transformers(
    pretrained, new_language, tmp_path, family, naming
):
    result = fine_tune(
        new_language, tmp_path / "a", pretrained(family), steps=70, target_language="hch"
    )
    assert result.best_step == 70
    folder = shutil.move(result.output, tmp_path / "moved")
    shutil.rmtree(folder / "run")
    line = "red dog sees fish"
    (output,) = nmt.Translator.load(folder).translate([line])
    assert len({*output} & {*"Öŋʷ"}) >= 2  # so tiny a model may miss one

    engine, theirs = (
        nmt.Translator.load(folder, engine="torch").engine,
        Theirs(folder, family, **naming),
    )
    tokenizer = engine.tokenizer
    assert tokenizer.decode(*tokenizer.encode_targets(["Öŋ kʷa"])) == "Öŋ kʷa"
    source = [*tokenizer.encode_sources([line])[0], tokenizer.end]
    assert source == theirs.source_ids(line)
    ((best,),) = search(engine, [source], SearchSettings(beam=1), limit=20)
    assert best.tokens == theirs.greedy(line, tokenizer.banned, 20)
    assert theirs.tokenizer.decode(best.tokens) == tokenizer.decode(best.tokens)
    assert [theirs.tokenizer.encode(output, add_special_tokens=False)] == tokenizer.encode_targets(
        [output]
    )
    assert nmt.info(folder).licence == nmt.info(pretrained(family)).licence


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("share", [1.0, 0.5])
def test_adapters_compute_what_their_merged_weights_do(pretrained, family, share):
    folder = open_model(pretrained(family)).for_languages("en", "de")
    model = AdaptedModel(folder.load_in_torch(), 4, torch.tensor([5, 9])).blended(share)
    model.set_precision("fp32", model.device)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    generator = torch.Generator().manual_seed(0)
    for parameter in trained:
        parameter.data[:-1].normal_(std=0.1, generator=generator)
    merged = folder.load_in_torch()
    for name, parameter in merged.network.named_parameters():
        parameter.data = parameter.data.clone()
        model.merge_into(name, parameter.data)
        parameter.requires_grad_()
    source, target = torch.randint(4, 12, (2, 3, 7), generator=generator)
    mask = torch.arange(7) < torch.tensor([[7], [3], [5]])
    ours, expected = (
        each.linear_and_softmax(each(source, mask, target)) for each in (model, merged)
    )
    assert_close(ours, expected, atol=1e-4, rtol=1e-4)

    # By the chain rule, the gradient of B is that of W times the transpose of A, and so on.
    for scores in ours, expected:
        scores[..., 5].sum().backward()
    checked = 0
    for name, layer in model.network.named_modules():
        if hasattr(layer, "up"):
            gradient = merged.network.get_submodule(name).weight.grad * layer.scale * share
            assert_close(layer.up.grad, gradient @ layer.down.T, atol=1e-3, rtol=1e-3)
            assert_close(layer.down.grad, layer.up.T @ gradient, atol=1e-3, rtol=1e-3)
            checked += 1
    assert checked >= 32


def test_a_stopped_run_resumes_to_the_same_weights(pretrained, files, tmp_path):
    def run(name, **options):
        settings = {"dropout": 0.1, "output_sampling": 0.5, "blending": "on"}
        return fine_tune(
            files, tmp_path / name, pretrained("NLLB-200"), settings, steps=24, **options
        )

    run("whole", threads=2)
    with pytest.raises(KeyboardInterrupt):
        run("broken", progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert not nmt.info(tmp_path / "broken").finished
    assert nmt.Translator.load(tmp_path / "broken", engine="torch").translate(["red"], beam=1)
    run("broken")
    for file in "model.safetensors", "run/state.safetensors":
        whole, broken = (load_file(tmp_path / name / file) for name in ("whole", "broken"))
        assert_close(broken, whole, atol=0, rtol=0)


@pytest.mark.parametrize(("word", "added"), [("m²", []), ("kʷa", ["ʷ", "ｋ"])])
def test_normalisation_is_given_up_only_for_a_letter(pretrained, tmp_path, word, added):
    base = open_model(pretrained("T5"))
    pairs = [("red dog", f"rot\xa0hund {word} ｋ")]
    grown = write_grown_base(base, pairs, [("en", "de")], tmp_path).folder.load_tokenizer()
    assert sorted(grown.subwords.pieces[len(base.subwords.pieces) :]) == added
    assert grown.unknown not in grown.encode_targets([pairs[0][1]])[0]


def test_rare_letters_and_signs_that_are_only_copied_are_not_learned():
    pairs = [("a → b", "¿Ö → b")] * 3999 + [("→ α", "α")]
    assert set(characters_to_learn(pairs)) == {*"a¿Öb"}


def test_equally_common_letters_come_in_the_same_order_in_every_process():
    assert characters_to_learn([("zyxwvu", "tsrqpo"), ("z", "z")]) == [*"zopqrstuvwxy"]


def test_a_multilingual_base_makes_its_own_general_text(pretrained, files, tmp_path, monkeypatch):
    calls = []

    def translated(engine, sentences):
        tokenizer = engine.tokenizer
        calls.append([tokenizer.pieces[token] for token in tokenizer.prefix + tokenizer.forced])
        return [(text, "rot " * len(calls)) for text in sentences[:3]]

    monkeypatch.setattr("nmt.training.start.general_text._translated", translated)
    fine_tune(files[::-1], tmp_path / "a", pretrained("NLLB-200"), steps=1)
    assert calls == [["eng_Latn", "deu_Latn"], ["deu_Latn", "eng_Latn"]]
    assert json.loads((tmp_path / "a/run/general.json").read_text())[0] == ["rot ", "rot rot "]


def test_the_base_is_kept_if_nothing_beats_it(pretrained, files, tmp_path, caplog):
    base = pretrained("T5")
    result = fine_tune(
        files, tmp_path / "a", base, {"learning_rate": 0, "precision": "fp32"}, steps=2
    )
    assert result.best_step == 0
    assert "the base is kept" in caplog.text
    assert_close(*(load_file(each / "model.safetensors") for each in (result.output, base)))


def test_bf16_learns_alike_and_merges_into_the_fp32_weights(pretrained, files, tmp_path):
    base, losses = pretrained("T5"), []
    for precision in "fp32", "bf16":
        fine_tune(files, tmp_path / precision, base, {"precision": precision}, steps=10)
        losses.append(
            next(entry["loss"] for entry in log_of(tmp_path / precision) if "loss" in entry)
        )
    assert losses[1] == pytest.approx(losses[0], rel=0.02)
    assert losses[1] != losses[0]


def test_torchrun_makes_the_updates_of_one_process(pretrained, files, tmp_path):
    settings = QUICK | {"batch_tokens": 128, "dropout": 0, "micro_batches": 2, "precision": "fp32"}
    fine_tune(files, tmp_path / "one", pretrained("T5"), settings, steps=4)
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command += [
        "--local-addr=127.0.0.1",
        ROOT / "cli.py",
        "train",
        "-m",
        pretrained("T5"),
        "--steps=4",
    ]
    command += ["--src", files[0], "--tgt", files[1], "-o", tmp_path / "two", "--device=cpu"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    one, two = (load_file(tmp_path / name / "run/state.safetensors") for name in ("one", "two"))
    assert_close(two, one, atol=2e-3, rtol=0)


def test_a_model_that_cannot_fit_is_refused_before_any_work(pretrained, files, tmp_path):
    folder = shutil.copytree(pretrained("T5"), tmp_path / "huge")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"d_model": 10**6, "d_ff": 10**6}))
    (folder / "model.safetensors").unlink()
    with pytest.raises(nmt.NmtError, match=r"needs about [\d,.]+ GB of memory"):
        fine_tune(files, tmp_path / "out", folder, steps=1, **DIRECTION)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("family", ["T5", "MADLAD-400", "NLLB-200"])
def test_validation_runs_the_adapted_model_in_the_native_engine(pretrained, family):
    pytest.importorskip("nmt.engines.native._core")
    folder = open_model(pretrained(family)).for_languages("en", "de")
    tokenizer, pair = folder.load_tokenizer(), ([[5, 6, 7, 8]], [[8, 7, 6, 5, 9, 10]])
    model = AdaptedModel(folder.load_in_torch(), 2, torch.arange(5, 11)).initialise(0, {})
    model.set_precision("fp32", model.device)
    (before,) = TorchEngine(model, tokenizer).score(*pair)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        if name.endswith((".up", "embeddings.weight")):
            # The embeddings' last row serves every untrained piece, and stays zero.
            parameter.data[:-1].normal_(std=0.5, generator=generator)
    model = model.blended(0.5)
    merged = folder.load_in_torch()
    for name, tensor in stored_weights(merged.network, folder.stored).items():
        model.merge_into(name, tensor)
    (exact,), engine = TorchEngine(model, tokenizer).score(*pair), engine_for(model, tokenizer)
    assert before != pytest.approx(exact, abs=0.3)
    assert TorchEngine(merged, tokenizer).score(*pair)[0] == pytest.approx(exact, abs=1e-3)
    assert not isinstance(engine, TorchEngine)
    assert engine.score(*pair) == engine_for(merged, tokenizer).score(*pair)
