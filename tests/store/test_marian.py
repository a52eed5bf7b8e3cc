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


def test_copies_of_the_tied_matrix_are_compared(marian, tmp_path):
    path = shutil.copytree(marian, tmp_path / "model") / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    safetensors.torch.save_file(
        weights | {"lm_head.weight": weights["model.shared.weight"] + 1}, path
    )
    with pytest.raises(nmt.NmtError, match="differ"):
        nmt.Translator.load(path.parent)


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
    assert [tokenizer.source_pieces[i] for i in tokenizer.prefix] == [">>ewe<<"] * (
        "tags" in options
    )
    assert torch.equal(after.model.embeddings.start, before.model.embeddings.start)
    assert "ŋ" in nmt.Translator.load(tuned.output).translate([pairs[0][0]])[0]
    for kind in ("huggingface", "ctranslate2"):
        assert nmt.export(model=tuned.output, output=tmp_path / kind, format=kind).checked
    assert nmt.info(tmp_path / "huggingface").target_languages == ["ewe"]


class Hub:
    """Stands in for `hf_hub_download`, with one model."""

    def __init__(self, folder):
        self.folder, self.fetched = folder, []

    def __call__(self, name, file, revision=None):
        from huggingface_hub.errors import LocalEntryNotFoundError

        self.fetched.append(file)
        if name != "someone/model" or not (self.folder / file).exists():
            raise LocalEntryNotFoundError("not there")
        return str(self.folder / file)


@pytest.fixture
def hub(marian, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hub = Hub(shutil.copytree(marian, tmp_path / "checkpoints" / "en-de"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub)
    return hub


def test_a_hub_name_is_fetched_with_one_weights_file(hub):
    assert nmt.info("someone/model").path == str(hub.folder)
    assert "pytorch_model.bin" not in hub.fetched
    with pytest.raises(nmt.NmtError, match=r"no such folder.*hub"):
        nmt.info("someone/other")


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text(json.dumps({"model_type": "t5"}))
    with pytest.raises(nmt.NmtError, match="someone/model is a t5 model"):
        nmt.info("someone/model")
    assert hub.fetched == ["config.json"]


@pytest.mark.parametrize("slip", ["checkpoints/en-ed", "chekpoints/en-de"])
def test_a_mistyped_path_never_reaches_the_hub(hub, slip):
    with pytest.raises(nmt.NmtError, match=r"no such folder\. Did you mean checkpoints/en-de"):
        nmt.info(slip)
    assert not hub.fetched
