"""Each pretrained family, held to transformers' own tokenizer and `generate`."""

import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import pytest
import safetensors.torch
import torch
from pretrained_folders import DIRECTION, FAMILIES, Theirs
from support import cli, search

import nmt
from nmt.engines.ctranslate2.conversion import convert
from nmt.engines.engine import open_engine
from nmt.search.hypotheses import Hypothesis, SearchSettings
from nmt.store.finding import open_model
from nmt.translating.capitals import CapitalRestorer

LINES = ["old dog sees big fish", "red cat", "green bird eats blue fish, old cat runs."]
every_family = pytest.mark.parametrize("family", FAMILIES)


def engine_and_sources(folder, name):
    engine = open_engine(name, open_model(folder).for_languages("en", "de"), "cpu", threads=1)
    return engine, [[*ids, engine.tokenizer.end] for ids in engine.tokenizer.encode_sources(LINES)]


def with_config(folder, copy, **changes):
    path = shutil.copytree(folder, copy) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return copy


@every_family
def test_ids_and_greedy_search_are_those_of_transformers(pretrained, family):
    theirs, settings = Theirs(pretrained(family), family), SearchSettings(beam=1)
    engine, sources = engine_and_sources(pretrained(family), "torch")
    assert sources == list(map(theirs.source_ids, LINES))
    for line, (best, *_) in zip(LINES, search(engine, sources, settings, limit=12), strict=True):
        assert best.tokens == theirs.greedy(line, engine.tokenizer.banned, 12)


@every_family
def test_every_score_of_a_beam_is_transformers_probability(pretrained, family):
    theirs = Theirs(pretrained(family), family)
    engine, sources = engine_and_sources(pretrained(family), "torch")
    found = search(engine, sources, SearchSettings(n_best=3), limit=20)
    for line, hypotheses in zip(LINES, found, strict=True):
        for each in hypotheses:
            assert not {*each.tokens} & {*engine.tokenizer.banned}
            expected = theirs.mean_log_probability(line, each.tokens)
            assert each.score == pytest.approx(expected, abs=1e-4)


@every_family
def test_ctranslate2_generates_what_transformers_does(pretrained, family, monkeypatch):
    """In fp32, since in 8 bits a random model's near ties would fall either way."""
    real = ctranslate2.Translator

    def in_fp32(*arguments, **options):
        return real(*arguments, **options | {"compute_type": "float32"})

    def unquantised(folder, version):
        convert(folder, path := Path(tempfile.mkdtemp(dir=folder.path.parent)))
        return path

    monkeypatch.setattr(ctranslate2, "Translator", in_fp32)
    monkeypatch.setattr("nmt.engines.ctranslate2.engine.converted", unquantised)
    theirs = Theirs(pretrained(family), family)
    engine, sources = engine_and_sources(pretrained(family), "ctranslate2")
    found = search(engine, sources, SearchSettings(beam=1), limit=12)
    for line, (best, *_) in zip(LINES, found, strict=True):
        assert best.tokens == theirs.greedy(line, engine.tokenizer.banned, 12)
    targets = [[*best.tokens, engine.tokenizer.end] for best, *_ in found]
    expected = engine_and_sources(pretrained(family), "torch")[0].score(sources, targets)
    for ours, in_torch in zip(engine.score(sources, targets), expected, strict=True):
        assert ours == pytest.approx(in_torch, abs=1e-3)


@every_family
def test_info_gives_the_family_its_languages_and_its_size(pretrained, family):
    info = nmt.info(pretrained(family))
    assert info.family == family
    assert info.parameters == Theirs(pretrained(family), family).model.num_parameters()
    counts = {"T5": 2, "MADLAD-400": 4, "NLLB-200": 202, "M2M-100": 100, "mBART-50": 52}
    assert len(info.target_languages) == counts[family]
    shown = cli("info", pretrained(family)).stdout
    assert all(code in shown for code in info.target_languages)
    assert ("cc-by-nc-4.0" in shown) == (family == "NLLB-200")


@every_family
@pytest.mark.parametrize("format", ["huggingface", "ctranslate2"])
def test_an_export_agrees_and_its_card_runs(pretrained, family, format, tmp_path, monkeypatch):
    assert nmt.export(model=pretrained(family), output=tmp_path, format=format).checked
    monkeypatch.chdir(tmp_path)
    code = (tmp_path / "README.md").read_text().split("```python")[1].split("```")[0]
    names = {}
    exec(code.replace("256", "20").replace("beam_size", "max_decoding_length=20, beam_size"), names)
    assert names["pieces"][-1] == "</s>"


@pytest.mark.parametrize(
    ("family", "asked", "piece"),
    [
        ("NLLB-200", "pt-BR", "por_Latn"),
        ("NLLB-200", "zh-Hant", "zho_Hant"),
        ("NLLB-200", "quy", "quy_Latn"),
        ("NLLB-200", "Arabic", "arb_Arab"),
        ("M2M-100", "nb", "__no__"),
        ("mBART-50", "ja-JP", "ja_XX"),
        ("MADLAD-400", "zh-TW", "<2zh_Hant>"),
    ],
)
def test_languages_are_named_as_people_write_them(pretrained, caplog, family, asked, piece):
    tokenizer = open_model(pretrained(family)).for_languages("en", asked).load_tokenizer()
    assert piece in [tokenizer.pieces[token] for token in tokenizer.prefix + tokenizer.forced]
    assert f"--to {'ar' if asked == 'Arabic' else asked}: using the model's" in caplog.text


def test_a_script_that_the_model_lacks_is_warned_of(pretrained, caplog):
    open_model(pretrained("M2M-100")).for_languages("en", "zh-Hant")
    assert "another script" in caplog.text


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "Choose with --to"),
        (["--to", "de"], "Choose with --from"),
        (["--to", "hch"], "nmt info"),
    ],
)
def test_a_missing_language_is_asked_for(pretrained, options, advice):
    result = cli("translate", "-m", pretrained("NLLB-200"), *options, stdin="red dog")
    assert result.exit_code
    assert advice in result.stderr


def test_evaluate_takes_the_direction_from_the_files(pretrained, tmp_path):
    (source := tmp_path / "a.en").write_text("red dog\n")
    (reference := tmp_path / "a.de").write_text("hund rot\n")
    assert nmt.evaluate(model=pretrained("NLLB-200"), src=source, ref=reference).systems


@every_family
def test_spans_and_unreadable_text_come_through(pretrained, family):
    spans = "%s", "{name}", "<b>", "</b>", "ŋɔ́ɓa", "m²"
    line = "red %s sees <b>big {name}</b> ŋɔ́ɓa 20 m² fish"
    (output,) = nmt.Translator.load(pretrained(family), **DIRECTION).translate([line])
    assert [output.count(span) for span in spans] == [1] * len(spans)


def test_a_language_tag_in_the_text_is_only_text(pretrained):
    tokenizer = open_model(pretrained("mBART-50")).for_languages("en", "de").load_tokenizer()
    assert tokenizer.knows("red")
    assert not tokenizer.knows("de_DE")


@pytest.mark.parametrize(
    ("written", "expected", "warning"),
    [
        ("rot groŋt", "rot gro⁇t", "⁇ stands for it"),
        ("rot ŋ alt", "rot ⁇ alt", "⁇ stands for it"),
    ],
)
def test_a_letter_that_the_model_cannot_write_is_never_lost_in_silence(
    pretrained, monkeypatch, written, expected, warning
):
    translator = nmt.Translator.load(pretrained("T5"), engine="torch", **DIRECTION)
    (tokens,) = translator.engine.tokenizer.encode_targets([written])
    monkeypatch.setattr(translator.engine, "search", lambda *_: [[Hypothesis(tokens, -1.0)]])
    (result,) = translator.translate_in_detail(["red dog"])
    assert result.translation == expected
    assert warning in result.warnings[0]


@pytest.mark.parametrize("written", ["rot ŋffnen", "rot Äffnen"])
def test_a_doubtful_capital_is_the_one_whose_small_letter_the_model_likes(written):
    class Engine:
        tokenizer = SimpleNamespace(
            pieces=[*map(chr, range(256)), "öff", "äh"],
            end=0,
            encode_targets=lambda texts: [list(map(ord, text)) for text in texts],
        )

        def score(self, sources, targets):
            return [[-1.0 if ord("ö") in target else -9.0] for target in targets]

    capitals, text = CapitalRestorer(Engine()), written.replace("ŋ", "⁇")
    assert capitals.restore(text, "red open", [0]) == ("rot Öffnen", [])
    assert capitals.restore("rot Ähm", "red Ähm", [0]) == ("rot Ähm", [])


def test_a_long_line_stays_within_the_models_positions(pretrained):
    for engine in "torch", "ctranslate2":
        translator = nmt.Translator.load(pretrained("mBART-50"), engine=engine, **DIRECTION)
        assert translator.translate(["red dog sees fish " * 30], beam=1)[0]


def test_once_converted_it_needs_neither_torch_nor_transformers(pretrained):
    nmt.Translator.load(pretrained("T5"), **DIRECTION)
    script = (
        "import sys, nmt\n"
        "nmt.Translator.load(sys.argv[1], target_language='de').translate(['red dog'])\n"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, pretrained("T5")], check=True)


@pytest.mark.parametrize("family", ["T5", "NLLB-200", "mBART-50"])
def test_pickled_shards_and_a_bare_sentencepiece_model_give_the_same(pretrained, family, tmp_path):
    folder = shutil.copytree(pretrained(family), tmp_path / "model")
    weights = Theirs(folder, family).model.state_dict()
    shards = {name: f"part-{index % 2}.bin" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        torch.save(
            {name: weights[name] for name in weights if shards[name] == shard}, folder / shard
        )
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))
    for name in "model.safetensors", "tokenizer.json":
        (folder / name).unlink()
    ours, expected = (
        nmt.Translator.load(each, engine="torch", **DIRECTION).translate(LINES[:1], beam=1)
        for each in (folder, pretrained(family))
    )
    assert ours == expected


def test_embeddings_are_found_under_any_of_their_names(pretrained, tmp_path):
    """MADLAD-400 is published with only the decoder's, and `tie_word_embeddings` false."""
    original = pretrained("MADLAD-400")
    folder = with_config(original, tmp_path / "model", tie_word_embeddings=False)
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    weights["decoder.embed_tokens.weight"] = weights.pop("shared.weight")
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    (ours, sources), (expected, _) = (engine_and_sources(f, "torch") for f in (folder, original))
    settings = SearchSettings(beam=1)
    assert search(ours, sources, settings, limit=6) == search(expected, sources, settings, limit=6)


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_no_code_of_a_folder_is_run(pretrained, tmp_path, engine):
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM", "AutoTokenizer"), "own.Own")
    kernel = dict.fromkeys(("attn_implementation", "_attn_implementation"), "no/such-kernel")
    folder = with_config(pretrained("T5"), tmp_path / "model", auto_map=classes, **kernel)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert nmt.Translator.load(folder, engine=engine, **DIRECTION).translate(["red"], beam=1)

    class Harmless:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Harmless(), protocol=2))
    with pytest.raises(nmt.NmtError, match=r"pytorch_model\.bin"):
        nmt.Translator.load(folder, engine=engine, **DIRECTION)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_truncated_file_is_named(pretrained, tmp_path, name):
    path = shutil.copytree(pretrained("T5"), tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(nmt.NmtError, match=name):
        nmt.Translator.load(path.parent, **DIRECTION)


@pytest.mark.parametrize(
    "change", [{"num_layers": 3}, {"num_layers": 1}, {"d_ff": 32}, {"d_model": 10**6}]
)
def test_a_config_that_does_not_fit_its_weights_is_refused(pretrained, tmp_path, change):
    with pytest.raises(nmt.NmtError, match="does not hold the tensors"):
        nmt.Translator.load(with_config(pretrained("T5"), tmp_path / "m", **change), **DIRECTION)


def test_without_the_extra_the_message_installs_it(pretrained, monkeypatch):
    monkeypatch.setattr("nmt.store.families.pretrained.vocabulary.find_spec", lambda name: None)
    with pytest.raises(nmt.NmtError, match=r'pip install "nmt-cli\[pretrained\]"'):
        nmt.Translator.load(pretrained("T5"), engine="torch", **DIRECTION)
