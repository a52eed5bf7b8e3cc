"""Downloads, from a hub that the test itself serves on this machine."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import safetensors.torch
import torch
from marian import write_marian
from pretrained_folders import DIRECTION

import nmt

WEIGHTS, COMMIT = "model.safetensors", "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves `server.folder` as someone/model. If `server.is_broken`, no weights arrive."""

    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        body = self._answer()
        is_cut = self.server.is_broken and self.path.endswith(WEIGHTS)
        self.wfile.write(b"" if is_cut else body)

    def _answer(self):
        content = self._content(self.path.partition("?")[0])
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        if content is None:
            self.send_header("X-Error-Code", "RepoNotFound")
        body = content or b""
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def _content(self, path):
        self.server.requests.append(path)
        files = {file.name: file for file in self.server.folder.iterdir()}
        if path.startswith("/someone/model/resolve/"):
            name = path.rpartition("/")[2]
            self.server.fetched.add(name)
            return files[name].read_bytes()
        if path.startswith("/api/models/someone/model/tree/"):
            entries = [
                {"type": "file", "path": name, "size": file.stat().st_size, "oid": COMMIT}
                for name, file in files.items()
            ]
            return json.dumps(entries).encode()
        if path.startswith("/api/models/someone/model"):
            siblings = [{"rfilename": name} for name in files]
            return json.dumps({"id": "someone/model", "sha": COMMIT, "siblings": siblings}).encode()
        return None

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return write_marian(tmp_path_factory.mktemp("marian") / "model")


@pytest.fixture
def hub(marian, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder = shutil.copytree(marian, tmp_path / "checkpoints" / "en-de")
    (server.folder / "README.md").write_text("---\nlanguage: [en]\nlicense: cc-by-4.0\n---\n")
    server.requests, server.fetched, server.is_broken = [], set(), False
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def translation(model):
    return nmt.Translator.load(model).translate(["red dog"], beam=1)


def test_a_description_or_a_wrong_language_downloads_no_weights(hub):
    assert nmt.info("someone/model").licence == "cc-by-4.0"
    with pytest.raises(nmt.NmtError, match="--to fr"):
        nmt.Translator.load("someone/model", target_language="fr")
    assert WEIGHTS not in hub.fetched
    with pytest.raises(nmt.NmtError, match=r"no such folder.*hub"):
        nmt.info("someone/other")


def test_only_what_is_needed_is_downloaded_and_only_once(hub, caplog, capfd):
    (hub.folder / "pytorch_model.bin").write_bytes(b"the same weights again")
    (hub.folder / "tf_model.h5").write_bytes(b"and again")
    expected = translation(hub.folder)
    assert translation("someone/model") == expected
    assert "cc-by-4.0" in caplog.text
    assert capfd.readouterr() == ("", "")
    assert not hub.fetched & {"pytorch_model.bin", "tf_model.h5"}
    hub.requests.clear()
    assert translation("someone/model") == expected
    assert not hub.requests


def test_weights_in_pickled_shards_are_downloaded_if_there_are_no_others(hub, pretrained, tmp_path):
    hub.folder = shutil.copytree(pretrained("T5"), tmp_path / "sharded")
    weights = safetensors.torch.load((hub.folder / WEIGHTS).read_bytes())
    (hub.folder / WEIGHTS).unlink()
    shards = {name: f"part-{index % 2}.bin" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        part = {name: weights[name] for name in weights if shards[name] == shard}
        torch.save(part, hub.folder / shard)
    (hub.folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))
    downloaded, expected = (
        nmt.Translator.load(each, engine="torch", **DIRECTION).translate(["red dog"], beam=1)
        for each in ("someone/model", pretrained("T5"))
    )
    assert downloaded == expected


def test_a_cache_of_plain_files_needs_no_network(hub, tmp_path):
    """An earlier release put the weights there itself, and left files of its own beside them."""
    cache = tmp_path / "cache" / "models--someone--model"
    (shutil.copytree(hub.folder, cache / "snapshots" / COMMIT) / ".nmt.json.absent").touch()
    (cache / "refs").mkdir()
    (cache / "refs" / "main").write_text(COMMIT)
    assert translation("someone/model") == translation(hub.folder)
    assert not hub.requests


def test_a_broken_download_is_explained_and_not_kept(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.file_download.time.sleep", lambda _: None)
    hub.is_broken = True
    with pytest.raises(nmt.NmtError, match=r"Cannot download someone/model.*same command"):
        translation("someone/model")
    hub.is_broken = False
    assert translation("someone/model") == translation(hub.folder)


def test_a_model_with_no_weights_is_explained(hub):
    (hub.folder / WEIGHTS).unlink()
    with pytest.raises(nmt.NmtError, match=r"gave no model\.safetensors or pytorch_model\.bin"):
        translation("someone/model")


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(nmt.NmtError, match="someone/model is a bert model"):
        translation("someone/model")
    assert hub.fetched == {"config.json"}


@pytest.mark.parametrize("slip", ["checkpoints/en-ed", "chekpoints/en-de"])
def test_a_mistyped_path_never_reaches_the_hub(hub, slip):
    with pytest.raises(nmt.NmtError, match=r"no such folder\. Did you mean checkpoints/en-de"):
        nmt.info(slip)
    assert not hub.requests
