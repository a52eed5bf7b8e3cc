import re
import shutil
from dataclasses import replace

import pytest
import torch
from marian import load_marian, our_scores, their_scores, write_marian
from orthographies import spelling_with
from support import cli, contents, write

import nmt
from nmt.exporting import huggingface
from nmt.store.config import read_config, write_config
from nmt.store.finding import open_model

CPU = torch.device("cpu")
LINES = ["The dog is tired.", "Where did you put my 2 red books?", "I don't know what you mean."]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return nmt.export(output=tmp_path_factory.mktemp("export") / "hf", format="huggingface").output


def test_transformers_gives_our_logits_ids_and_text(exported):
    pair = "It costs 10² €, 好 🦔 !", "Es kostet\u00a010² €, 好 🦔 !"
    theirs, *their_ids = their_scores(exported, *pair)
    ours, *our_ids = our_scores(open_model(None).load(), *pair)
    torch.testing.assert_close((theirs[:, :-1], their_ids), (ours, our_ids), atol=1e-4, rtol=0)
    assert load_marian(exported)[0].decode(our_ids[1][0], skip_special_tokens=True) == pair[1]


def test_an_export_imported_again_translates_as_before(exported):
    lines = [*LINES, "Hello {name}, I like <b>your</b> house & garden."]
    assert nmt.Translator.load(exported).translate(lines) == nmt.Translator.load().translate(lines)


@pytest.mark.parametrize("kind", ["huggingface", "ctranslate2"])
@pytest.mark.filterwarnings("ignore:Recommended")
def test_the_lines_in_the_model_card_work(tmp_path, monkeypatch, capsys, kind):
    assert cli("export", "-o", tmp_path / "out", "--format", kind).exit_code == 0
    card = (tmp_path / "out" / "README.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path / "out")
    exec(re.search(r"(?s)```python\n(.*?)```", card)[1].replace("A sentence.", LINES[0]), {})
    assert "Der Hund ist müde." in capsys.readouterr().out
    assert "Tatoeba" in card


def test_an_export_that_disagrees_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "nmt.store.families.marian_weights._permute_features", lambda name, tensor, order: tensor
    )
    with pytest.raises(nmt.NmtError, match="transformers translates"):
        nmt.export(output=tmp_path / "out", format="huggingface")
    assert not list(tmp_path.iterdir())


def test_without_the_library_an_export_says_that_it_is_unchecked(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(huggingface, "LIBRARY", "not_installed")
    assert not nmt.export(output=tmp_path / "out", format="huggingface").checked
    assert "not checked" in caplog.text


def test_only_an_earlier_export_is_replaced(tiny, tmp_path):
    write(tmp_path / "mine" / "README.md", ["mine"])
    before = contents(tmp_path / "mine")
    assert cli("export", "-m", tiny, "-o", tmp_path / "mine", "--format=ctranslate2").exit_code == 1
    assert contents(tmp_path / "mine") == before
    for kind in ("ctranslate2", "huggingface"):
        nmt.export(model=tiny, output=tmp_path / "out", format=kind)
    assert not (tmp_path / "out" / "model.bin").exists()


def test_separate_vocabularies_and_odd_tags_survive(tmp_path):
    base = write_marian(tmp_path / "base", separate=True, tags=(">>pob<<", ">>por<<"))
    output = nmt.export(model=base, output=tmp_path / "out", format="huggingface").output
    tokenizer, model = load_marian(output)
    assert tokenizer.decoder[model.config.pad_token_id] == "<pad>"
    assert tokenizer.pad_token_id == model.config.pad_token_id
    for language, tag in ("pt-BR", ">>pob<<"), ("pt", ">>por<<"):
        ours = nmt.Translator.load(output, target_language=language).engine.tokenizer
        assert [ours.source_pieces[token] for token in ours.prefix] == [tag]


def test_a_spelling_comes_back_from_an_export(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface, "LIBRARY", "not_installed")  # which spares the check
    model, spellings = shutil.copytree(tiny, tmp_path / "model"), {"en": spelling_with("7")}
    write_config(model, replace(read_config(model), spellings=spellings))
    nmt.export(model=model, output=tmp_path / "out", format="huggingface")
    assert open_model(tmp_path / "out").config.spellings == spellings
