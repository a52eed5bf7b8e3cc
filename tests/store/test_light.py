"""Translating with a published model needs only the core install, and little of that."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import transformers
from marian import write_marian
from pretrained_folders import DIRECTION, FAMILIES

import nmt
from nmt.store.finding import open_model

SENTENCEPIECE_FILES = "spiece.model", "sentencepiece.bpe.model"
CONVERTED = "T5", "MADLAD-400", "NLLB-200", "mBART-50"


def without(original, folder, names):
    return shutil.copytree(original, folder, ignore=shutil.ignore_patterns(*names))


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize("family", CONVERTED)
def test_a_sentencepiece_model_is_converted_as_transformers_does(pretrained, family, tmp_path):
    folder = without(pretrained(family), tmp_path / "model", ["tokenizer.json"])
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    alone = without(folder, tmp_path / "alone", ["*.json"])
    tags = {key: settings[key] for key in ["extra_special_tokens"] if family == "NLLB-200"}
    theirs = getattr(transformers, settings["tokenizer_class"]).from_pretrained(alone, **tags)
    ours = open_model(folder).subwords.files["tokenizer.json"]
    assert json.loads(ours) == json.loads(theirs.backend_tokenizer.to_str())


def test_a_model_with_no_rows_for_sentinels_gets_none(pretrained, tmp_path):
    """MADLAD-400 is published so."""
    folder = without(pretrained("MADLAD-400"), tmp_path / "model", ["tokenizer.json"])
    pieces = open_model(folder).subwords.pieces
    own = pieces[: pieces.index("<extra_id_99>")]
    change(folder / "config.json", vocab_size=len(own))
    assert open_model(folder).subwords.pieces == own


def test_nllbs_tags_have_the_ids_that_its_settings_state(pretrained, tmp_path):
    """NLLB-200 is published with <mask> after its tags, and transformers would put it before."""
    folder = without(pretrained("NLLB-200"), tmp_path / "model", ["tokenizer.json"])
    pieces = open_model(folder).subwords.pieces
    pieces = [*(piece for piece in pieces if piece != "<mask>"), "<mask>"]
    added = [*range(4), *range(pieces.index("ace_Arab"), len(pieces))]
    stated = {index: {"content": pieces[index]} for index in added}
    change(folder / "tokenizer_config.json", added_tokens_decoder=stated)
    assert open_model(folder).subwords.pieces == pieces


def test_a_damaged_sentencepiece_model_is_named(pretrained, tmp_path):
    folder = without(pretrained("T5"), tmp_path / "model", ["tokenizer.json"])
    for content in b"", b"not a model":
        (folder / "spiece.model").write_bytes(content)
        with pytest.raises(nmt.NmtError, match=r"spiece\.model is damaged"):
            open_model(folder)


@pytest.mark.parametrize(
    "variable", ["XDG_CACHE_HOME", "HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE", "HOME"]
)
def test_the_hubs_cache_is_looked_for_where_its_library_keeps_it(variable, tmp_path):
    script = (
        "from nmt.store.hub import _cache\n"
        "ours = _cache()\n"
        "from huggingface_hub.constants import HF_HUB_CACHE\n"
        "assert str(ours) == HF_HUB_CACHE"
    )
    others = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING", "XDG_"))}
    value = str(tmp_path) if variable == "HOME" else "~/elsewhere"
    subprocess.run([sys.executable, "-c", script], env=others | {variable: value}, check=True)


@pytest.mark.parametrize("family", [*FAMILIES, "OPUS-MT"])
def test_translating_imports_no_heavy_library(pretrained, family, tmp_path):
    """From a folder with either kind of tokenizer file or both, and from the hub's cache."""
    whole = write_marian(tmp_path / "whole") if family == "OPUS-MT" else pretrained(family)
    repository = tmp_path / "hub" / "models--someone--model"
    shutil.copytree(whole, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    models = [whole, "someone/model"]
    if family in CONVERTED:
        models.append(without(whole, tmp_path / "json", SENTENCEPIECE_FILES))
        models.append(without(whole, tmp_path / "sentencepiece", ["tokenizer.json"]))
    script = (
        "import json, sys\n"
        "for name in 'torch', 'transformers', 'ctranslate2', 'huggingface_hub':\n"
        "    sys.modules[name] = None\n"
        "import nmt\n"
        f"loaded = [nmt.Translator.load(model, **{DIRECTION}) for model in sys.argv[1:]]\n"
        "print(json.dumps([each.translate(['red dog'], beam=1) for each in loaded]))"
    )
    caches = {"HF_HUB_CACHE": str(repository.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    output = subprocess.check_output(
        [sys.executable, "-c", script, *models], env=os.environ | caches, cwd=tmp_path
    )
    expected = nmt.Translator.load(whole, device="cpu", **DIRECTION).translate(["red dog"], beam=1)
    assert json.loads(output) == [expected] * len(models)
