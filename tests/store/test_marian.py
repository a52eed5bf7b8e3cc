import json
import pickle
import shutil
import subprocess
import sys

import pytest
import safetensors.torch
import torch
from marian import our_scores, their_scores, write_marian
from support import cli, toy_pairs, train_tiny, write_pairs

import nmt
from nmt.store.finding import open_model

CPU = torch.device("cpu")
PAIR = "old dog sees big fish", "hund sieht groß fisch alt"
TAGS = ">>deu<<", ">>nld<<", ">>cmn_Hans<<", ">>cmn_Hant<<"


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return write_marian(tmp_path_factory.mktemp("marian") / "model")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"separate": True},
        {"separate": True, "pickled": True, "start": 1.0},
        {"activation_function": "relu", "decoder_layers": 1, "encoder_layers": 3},
        {"activation_function": "gelu", "scale_embedding": False, "start": 1.0},
        {"half": True},
        {"pickled": True},
    ],
    ids=str,
)
def test_ids_and_logits_agree_with_transformers(tmp_path, options):
    folder = write_marian(tmp_path / "model", **options)
    ours = our_scores(open_model(folder).load(), *PAIR)
    torch.testing.assert_close(ours, their_scores(folder, *PAIR), atol=1e-4, rtol=0)


def test_every_command_takes_one_and_none_imports_transformers(marian, files):
    script = (
        "import sys, nmt; folder = sys.argv[1]\n"
        "assert nmt.info(folder).target_languages == ['de'] and 'torch' not in sys.modules\n"
        "nmt.Translator.load(folder).translate(['red dog'])\n"
        "assert 'transformers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, marian], check=True)
    assert cli("evaluate", "-m", marian, "--src", files[0], "--ref", files[1]).exit_code == 0


def test_a_word_with_an_unknown_letter_is_hidden_from_the_model_and_copied(marian):
    (output,) = nmt.Translator.load(marian).translate(["red ŋɔ́ɓa sees 𩸽"])
    assert (output.count("ŋɔ́ɓa"), output.count("𩸽"), "⁇" in output) == (1, 1, False)


def test_to_chooses_the_tag(tmp_path, files):
    folder = write_marian(tmp_path / "model", tags=TAGS)
    for language, tag in ("nl", ">>nld<<"), ("German", ">>deu<<"), ("zh-TW", ">>cmn_Hant<<"):
        ours = our_scores(open_model(folder).for_languages(None, language).load(), *PAIR)
        torch.testing.assert_close(ours, their_scores(folder, f"{tag} {PAIR[0]}", PAIR[1]))
    for options in [], ["--to", "fr"]:
        result = cli("translate", "-m", folder, *options, stdin="red dog")
        assert result.exit_code
        assert "deu, nld" in result.stderr
    assert cli("evaluate", "-m", folder, "--src", files[0], "--ref", files[1]).exit_code == 0


def test_a_pickle_that_holds_code_is_not_run(marian, tmp_path):
    class Harmless:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = shutil.copytree(marian, tmp_path / "model")
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Harmless(), protocol=2))
    with pytest.raises(nmt.NmtError, match=r"pytorch_model\.bin"):
        nmt.Translator.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "source.spm", "vocab.json", "config.json"])
def test_a_truncated_file_is_named(marian, tmp_path, name):
    path = shutil.copytree(marian, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(nmt.NmtError, match=name):
        nmt.Translator.load(path.parent)


def test_a_stale_output_layer_is_ignored_unless_the_config_says_that_it_is_used(marian, tmp_path):
    folder = shutil.copytree(marian, tmp_path / "model")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    stale = {"lm_head.weight": weights["model.shared.weight"] + 1}
    safetensors.torch.save_file(weights | stale, folder / "model.safetensors")
    ours, expected = (our_scores(open_model(each).load(), *PAIR) for each in (folder, marian))
    torch.testing.assert_close(ours, expected)
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(nmt.NmtError, match="differ"):
        nmt.Translator.load(folder)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("red dog’s “fish”", 'red dog\'s "fish"'),
        ("red 3–5 fish", "red 3-5 fish"),
        ("red dog 20 m² big", "red dog 20 X1 big"),
        ("red dog§ big", "red X1 big"),
    ],
)
def test_what_the_vocabulary_lacks_is_made_plain_or_hidden(tmp_path, monkeypatch, line, shown):
    folder = write_marian(tmp_path / "model", tags=("▁–", "▁§"))
    translator, seen = nmt.Translator.load(folder, engine="torch"), []
    search = translator.engine.search
    monkeypatch.setattr(
        translator.engine, "search", lambda new, *more: seen.extend(new) or search(new, *more)
    )
    (output,) = translator.translate([line])
    tokenizer = translator.engine.tokenizer
    assert tokenizer.decode_source(seen[0].tokens[:-1]) == shown
    assert not any(tokenizer.unknown in request.tokens for request in seen)
    assert ("m²" in output) == ("m²" in line)


@pytest.mark.parametrize(
    "options",
    [{"start": 1.0}, {"separate": True}, {"tags": TAGS, "share_encoder_decoder_embeddings": False}],
    ids=str,
)
def test_fine_tuning_grows_the_vocabulary_and_still_exports(tmp_path, options):
    base = write_marian(tmp_path / "base", **options)
    pairs = [(f"{source} Ø", f"ŋɔ́ɓa {target} kʷa") for source, target in toy_pairs(60)]
    files = write_pairs(tmp_path, pairs)
    settings = {"learning_rate": 0.02, "validations": 1}
    tuned = train_tiny(
        files, tmp_path / "tuned", settings, model=base, steps=120, target_language="ewe"
    )
    before, after = (open_model(folder).load() for folder in (base, tuned.output))
    tokenizer = after.tokenizer
    assert tokenizer.decode(*tokenizer.encode_targets([pairs[0][1]])) == pairs[0][1]
    assert tokenizer.decode_source(*tokenizer.encode_sources([pairs[0][0]])) == pairs[0][0]
    assert tokenizer.pieces[: before.tokenizer.size] == before.tokenizer.pieces
    assert [tokenizer.source_pieces[i] for i in tokenizer.prefix] == [">>ewe<<"]
    assert torch.equal(after.model.embeddings.start, before.model.embeddings.start)
    translator = nmt.Translator.load(tuned.output, target_language="ewe")
    assert "ŋ" in translator.translate([pairs[0][0]])[0]
    for kind in ("huggingface", "ctranslate2"):
        assert nmt.export(model=tuned.output, output=tmp_path / kind, format=kind).checked
    kept = [] if "tags" in options else ["de"]  # a base of many languages is specialised
    assert nmt.info(tmp_path / "huggingface").target_languages == ["ewe", *kept]
