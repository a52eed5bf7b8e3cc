import shutil
import subprocess
import sys

import pytest
import safetensors.torch
from marian import write_marian
from support import cli, search

import nmt
from nmt.search.hypotheses import SearchSettings
from nmt.search.steering import Steer
from nmt.tokenization.tokenizer import encode_for_search

LINES = ["The dog is tired. Where is the dog?", "", "{name} is in <b>the garden</b>."]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "nmt" / "ctranslate2"


@pytest.mark.parametrize("beam", [1, 4])
def test_it_translates_and_scores_as_torch_does(beam):
    ours, theirs = (
        nmt.Translator.load(engine=engine).translate_in_detail(LINES, beam)
        for engine in ("torch", "ctranslate2")
    )
    assert [each.translation for each in theirs] == [each.translation for each in ours]
    assert theirs[0].score == pytest.approx(ours[0].score, abs=0.02)


def test_it_says_once_that_it_cannot_steer_and_has_another_engine_trace(caplog):
    engine, settings = nmt.Translator.load(engine="ctranslate2").engine, SearchSettings()
    sources = encode_for_search(engine.tokenizer, ["Good morning."])
    plain = search(engine, sources, settings)
    assert "steer" not in caplog.text
    for view in engine, engine.with_tokenizer(engine.tokenizer):
        assert search(view, sources, settings, steering=lambda *_: [Steer(99, 1.0)]) == plain
    assert caplog.text.count("cannot steer") == 1
    engines = engine, nmt.Translator.load().engine
    own, native = (each.trace(sources, sources, states=True)[0].states for each in engines)
    assert own.tolist() == native.tolist()


def test_once_converted_it_never_imports_torch():
    assert cli("translate", "--engine", "ctranslate2", stdin="Hello.").exit_code == 0
    command = [sys.executable, "-X", "importtime", "-m", "nmt", "translate", "--engine=ctranslate2"]
    done = subprocess.run(
        command, input="Good morning.", capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("Guten Morgen")
    assert " torch\n" not in done.stderr
    assert " ctranslate2\n" in done.stderr


def test_the_cache_notices_changed_weights_and_keeps_one_conversion(tiny, tmp_path, cache):
    path = shutil.copytree(tiny, tmp_path / "model") / "model.safetensors"
    translator = nmt.Translator.load(path.parent, engine="ctranslate2")
    weights = safetensors.torch.load(path.read_bytes())
    weights["output_bias"][translator.engine.tokenizer.pieces.index("▁fisch")] += 50
    safetensors.torch.save_file(weights, path)
    (output,) = nmt.Translator.load(path.parent, engine="ctranslate2").translate(["red"], beam=1)
    assert set(output.split()) == {"fisch"}
    assert len(list(cache.iterdir())) == 1


def test_it_runs_a_marian_model_with_tags_and_gives_alternatives(tmp_path):
    folder = write_marian(tmp_path / "model", separate=True, tags=(">>deu<<", ">>nld<<"))
    translator = nmt.Translator.load(folder, target_language="nl", engine="ctranslate2")
    engine, sources = translator.engine, encode_for_search(translator.engine.tokenizer, ["red dog"])
    (found,) = search(engine, sources, SearchSettings(beam=8, n_best=3))
    assert len({engine.tokenizer.decode(each.tokens) for each in found}) >= 3


def test_a_gpu_without_its_libraries_falls_back_to_the_cpu_unless_it_was_asked_for(
    monkeypatch, caplog
):
    import ctranslate2

    real = ctranslate2.Translator

    def without_cublas(path, device, **options):
        if device == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found")
        return real(path, device, **options)

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "Translator", without_cublas)
    assert nmt.Translator.load(engine="ctranslate2").translate(["Good morning."])[0]
    assert "so it runs on the CPU" in caplog.text
    with pytest.raises(nmt.NmtError, match="libcublas"):
        nmt.Translator.load(engine="ctranslate2", device="cuda")
