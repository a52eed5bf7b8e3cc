"""The native engine's converted weights, and their cache."""

import json
import random
import shutil

import pytest

import nmt
from nmt.store.tensors import read_stored_tensors
from nmt.system.files import cache_folder

pytest.importorskip("nmt.engines.native._core", reason="nmt was built without a compiler")


@pytest.fixture
def folder(pretrained, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("nmt.engines.native.weights._WORTH_CACHING", 0)
    return shutil.copytree(pretrained("T5"), tmp_path / "model")


def scores(folder):
    loaded = nmt.Translator.load(folder, source_language="en", target_language="de", device="cpu")
    return loaded.engine.score([[5, 6, 1]], [[7, 8, 1]])


def converted():
    (path,) = cache_folder().glob("native-*/*/weights.bin")
    return path


def test_the_weights_are_converted_once(folder, monkeypatch):
    first = scores(folder)
    monkeypatch.setattr("nmt.engines.native._core.convert", None)
    assert scores(folder) == first


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:1000]),
        lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
    ],
    ids=["cut short", "overwritten", "empty", "deleted"],
)
def test_a_damaged_cache_is_made_again(folder, damage):
    first = scores(folder)
    damage(converted())
    assert scores(folder) == first


def test_changed_weights_take_the_place_of_their_old_conversion(folder):
    from safetensors.torch import load_file, save_file

    first, old, path = scores(folder), converted(), folder / "model.safetensors"
    save_file({name: 2 * tensor for name, tensor in load_file(path).items()}, path)
    assert scores(folder) != first
    assert converted() != old


def test_with_no_cache_to_write_to_it_translates_all_the_same(folder, tmp_path, monkeypatch):
    first = scores(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "config.json"))
    assert scores(folder) == first


def with_header(content, change):
    length = int.from_bytes(content[:8], "little")
    header = json.loads(content[8 : 8 + length])
    header["shared.weight"] |= change
    changed = json.dumps(header).encode()
    return len(changed).to_bytes(8, "little") + changed + content[8 + length :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-5],
        lambda content: b"\xff" * 8 + content[8:],
        lambda content: content[: len(content) // 2].ljust(len(content), b"\xff"),
        lambda content: with_header(content, {"data_offsets": [-4, 2**62]}),
        lambda content: with_header(content, {"shape": []}),
        lambda content: with_header(content, {"dtype": "I8"}),
    ],
    ids=["empty", "cut short", "header's length", "not numbers", "offsets", "shape", "type"],
)
def test_a_damaged_model_is_refused_by_name(folder, damage):
    path = folder / "model.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(nmt.NmtError, match=r"model\.safetensors"):
        scores(folder)


def test_tensors_come_from_the_file_that_was_opened_though_another_takes_its_place(folder):
    path = folder / "model.safetensors"
    tensor = read_stored_tensors(path)["shared.weight"]
    before = tensor.read(0, tensor.size)
    (folder / "next").write_bytes(bytes(path.stat().st_size))
    (folder / "next").replace(path)
    assert any(before)
    assert tensor.read(0, tensor.size) == before
