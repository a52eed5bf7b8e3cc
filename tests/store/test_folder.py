import json
import shutil

import pytest
import safetensors.torch
import torch
from support import ROOT, cli, train_tiny

import nmt
from nmt.store.finding import starter_folder


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "模型, é" / "run 1")


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_a_moved_folder_without_its_run_is_whole(tiny, folder):
    shutil.rmtree(folder / "run")
    lines = ["red dog runs"]
    assert nmt.Translator.load(folder).translate(lines) == nmt.Translator.load(tiny).translate(
        lines
    )
    described = json.loads(cli("info", "-m", folder, "--json").stdout)
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    assert described["parameters"] == sum(tensor.numel() for tensor in weights.values())
    assert (described["steps"], described["source_languages"], described["target_languages"]) == (
        30,
        ["en"],
        ["de"],
    )
    assert f"{described['parameters']:,}" in cli("info", "-m", folder).stdout


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.model"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_or_truncated_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(content[: int(kept * len(content))])
    result = cli("translate", "-m", folder, stdin="red\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert str(folder / name) in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(format_version=99), r"config\.json has format version 99.*Upgrade"),
        (
            lambda c: (c.clear(), c.update(model_type="bert")),
            "is a bert model",
        ),
        (lambda c: c["architecture"].update(width=2**20), r"model\.safetensors does not hold"),
        (lambda c: c["architecture"].update(heads=3), "multiple of heads"),
        (lambda c: c["tokenizer"]["files"].update(model="../x.model"), "inside the folder"),
        (lambda c: c["decoding"].update(length_ratio="1"), r"config\.json is damaged"),
    ],
)
def test_a_foreign_or_newer_config_is_refused(folder, change, message):
    edit_config(folder, change)
    with pytest.raises(nmt.NmtError, match=message):
        nmt.Translator.load(folder)


def test_a_mistyped_folder_gets_a_suggestion(folder):
    with pytest.raises(nmt.NmtError, match=r"no such folder\. Did you mean .*run 1"):
        nmt.info(folder.with_name("run 2"))


def test_weights_can_be_stored_in_half_precision(files, tmp_path):
    train_tiny(files, tmp_path / "m", steps=2, set={"storage": "fp16"})
    weights = safetensors.torch.load_file(tmp_path / "m" / "model.safetensors")
    assert {tensor.dtype for tensor in weights.values()} == {torch.float16}
    assert nmt.Translator.load(tmp_path / "m").translate(["red dog"])[0]


def test_the_starter_is_small_credited_and_translates():
    assert sum(path.stat().st_size for path in starter_folder().glob("*.*")) <= 10_000_000
    assert "Tatoeba" in (starter_folder() / "README.md").read_text(encoding="utf-8")
    reusable = ROOT / "tokenizers" / "starter.model"
    assert reusable.read_bytes() == (starter_folder() / "tokenizer.model").read_bytes()
    result = cli("translate", stdin="The dog is tired.\n")
    assert result.stdout == "Der Hund ist müde.\n"
    assert "starter" in result.stderr
