"""Downloads, from a hub that the test itself serves on this machine."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from marian import write_marian

import nmt

WEIGHTS = "model.safetensors"


class Hub(BaseHTTPRequestHandler):
    """Serves `server.folder` as someone/model. `server.allowance` is the bytes of weights left."""

    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        body = self._answer()
        if self.path.endswith(WEIGHTS):
            body = body[: self.server.allowance]
            self.server.allowance -= len(body)
            self.server.sent += len(body)
            body = self.server.spoil(body)
        self.wfile.write(body)

    def _answer(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        self.server.requests.append(file.name)
        known = self.path.startswith("/someone/model/resolve/")
        content = file.read_bytes() if known and file.is_file() else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.has_ranges else 0
        self.send_response(404 if content is None else 206 if start else 200)
        self.send_header("X-Repo-Commit", "a" * 40)
        if content is not None:
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        elif not self.server.is_mirror:
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        body = (content or b"")[start:]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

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
    server.requests, server.sent, server.allowance = [], 0, 10**9
    server.has_ranges, server.spoil, server.is_mirror = True, bytes, False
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
    assert WEIGHTS not in hub.requests
    with pytest.raises(nmt.NmtError, match=r"no such folder.*hub"):
        nmt.info("someone/other")


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_download_says_its_size_and_licence_and_is_never_repeated(hub, caplog, is_mirror):
    hub.is_mirror = is_mirror  # which answers for a missing file with a bare 404
    expected = translation(hub.folder)
    assert translation("someone/model") == expected
    assert " MB" in caplog.text
    assert "cc-by-4.0" in caplog.text
    assert "pytorch_model.bin" not in hub.requests
    hub.requests.clear()
    assert translation("someone/model") == expected
    assert not hub.requests


@pytest.mark.parametrize("has_ranges", [True, False])
def test_an_interrupted_download_goes_on_where_it_stopped(hub, has_ranges):
    size = (hub.folder / WEIGHTS).stat().st_size
    hub.allowance = size // 2
    with pytest.raises(nmt.NmtError, match="same command"):
        translation("someone/model")
    hub.allowance, hub.has_ranges = 10**9, has_ranges
    assert translation("someone/model") == translation(hub.folder)
    assert hub.sent == (size if has_ranges else size + size // 2)


def test_a_damaged_download_is_not_kept(hub):
    hub.spoil = lambda body: body[:-1] + bytes([body[-1] ^ 1])
    with pytest.raises(nmt.NmtError, match="arrived damaged"):
        translation("someone/model")
    hub.spoil = bytes
    assert translation("someone/model") == translation(hub.folder)


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(nmt.NmtError, match="someone/model is a bert model"):
        translation("someone/model")
    assert set(hub.requests) == {"config.json"}


@pytest.mark.parametrize("slip", ["checkpoints/en-ed", "chekpoints/en-de"])
def test_a_mistyped_path_never_reaches_the_hub(hub, slip):
    with pytest.raises(nmt.NmtError, match=r"no such folder\. Did you mean checkpoints/en-de"):
        nmt.info(slip)
    assert not hub.requests
