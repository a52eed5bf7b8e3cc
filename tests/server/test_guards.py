"""Limits, keys, hosts, logs and stopping."""

import asyncio
import re
import select
import signal
import socket
import sys
import tempfile
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from io import BytesIO
from urllib.parse import urlsplit
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from libretranslatepy import LibreTranslateAPI
from serving import Client, Gate, reply_of, scripted_models, serving, text_request
from support import cli, spawn, wait_for

import nmt
from nmt.server.listening import Server
from nmt.server.threads import Threads


def running(client):
    return client.app.requests


def test_past_the_bound_the_answer_is_429_at_once():
    gate = Gate()
    with serving(scripted_models(gate), requests=3, files=1) as client:
        held = [client.send_file("a.txt", b"hold")]
        gate.reached.wait(60)
        assert client.translate_file("b.txt", b"more").status == 429
        held += [client.send("/translate", text_request(text)) for text in ("one", "two")]
        wait_for(lambda: running(client) == 3)
        refused = client.translate("three")
        assert (refused.status, refused.headers["retry-after"]) == (429, "1")
        assert client.ask("/health").status == 200
        gate.opened.set()
        assert [reply_of(each).status for each in held] == [200] * 3
        assert client.translate("three").status == 200


def test_work_for_a_client_that_has_gone_is_dropped():
    gate = Gate()
    with serving(scripted_models(gate)) as client:
        held = client.send("/translate", text_request("hold"))
        gate.reached.wait(60)
        leaving = client.send("/translate", text_request("gone"))
        wait_for(lambda: running(client) == 2)
        leaving.close()
        wait_for(lambda: running(client) == 1)
        gate.opened.set()
        assert (reply_of(held).status, client.translate("next").status) == (200, 200)
    assert gate.seen == ["hold", "next"]


class Endless:
    """Work that never asks whether to go on, and swallows errors."""

    def __init__(self):
        self.began, self.ended = threading.Event(), threading.Event()

    def __call__(self, *_):
        try:
            self.began.set()
            while True:
                with suppress(Exception):
                    sum(range(100))
        finally:
            self.ended.set()


@pytest.mark.parametrize("is_file", [True, False])
@pytest.mark.parametrize("step", ["parse_document", "TranslateMarked.run", "DocumentText.assemble"])
def test_every_step_stops_when_its_client_goes(step, is_file, monkeypatch):
    monkeypatch.setattr(f"nmt.server.contents.{step}", work := Endless())
    with serving(reading_seconds=600) as client:
        if is_file:
            leaving = client.send_file("a.html", b"<p>one</p>")
        else:
            leaving = client.send("/translate", text_request("<p>one</p>", format="html"))
        assert work.began.wait(60)
        assert client.ask("/health").status == 200
        leaving.close()
        assert work.ended.wait(60)
        monkeypatch.undo()
        assert client.translate("<p>two</p>", format="html").json["translatedText"] == "<p>TWO</p>"


def test_reading_is_stopped_if_it_takes_too_long_though_its_client_waits(monkeypatch):
    monkeypatch.setattr("nmt.server.contents.parse_document", work := Endless())
    with serving(reading_seconds=0.3) as client:
        assert client.translate_file("a.html", b"<p>one</p>").status == 413
        assert work.ended.wait(60)


def test_a_thread_is_not_stopped_inside_the_standard_librarys_locks():
    opened, steps = threading.Event(), []

    def work():
        steps.append("waiting")
        opened.wait(60)
        endless()

    async def scenario():
        waiting = asyncio.create_task(threads.run(work))
        while not steps:
            await asyncio.sleep(0.001)
        await asyncio.sleep(0.05)
        waiting.cancel()
        await asyncio.sleep(0.05)
        opened.set()
        return await threads.run(endless.began.is_set, 60)

    threads, endless = Threads(1, "test"), Endless()
    assert asyncio.run(scenario())


def test_a_small_zip_file_may_not_unpack_to_a_large_one():
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<w:p/>" * 1_000_000)
    with serving() as client:
        reply = client.translate_file("a.docx", content.getvalue())
    assert reply.status == 413
    assert reply.json["error"].startswith("a.docx unpacks to over 100 times")


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHost: local", b"\r\n"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_connection_that_never_finishes_its_headers_is_closed(sent, is_first):
    with (
        serving(header_seconds=0.2) as client,
        closing(HTTPConnection("127.0.0.1", client.port, timeout=30)) as connection,
    ):
        connection.connect()
        if not is_first:
            connection.request("GET", "/health")
            connection.getresponse().read()
        connection.send(sent if is_first else sent or b"G")
        assert connection.sock.recv(1) == b""


def test_the_limit_on_headers_does_not_cut_off_a_slow_answer():
    gate = Gate()
    with serving(scripted_models(gate), header_seconds=0.2) as client:
        held = client.send("/translate", text_request("hold"))
        gate.reached.wait(60)
        with socket.create_connection(("127.0.0.1", client.port), 30) as idle:
            assert idle.recv(1) == b""
        gate.opened.set()
        assert reply_of(held).status == 200


def test_a_body_past_its_limit_is_refused_before_it_is_sent_and_a_stalled_one_is_given_up():
    limits = {"text_bytes": 100, "file_bytes": 1000, "characters": 300, "silent_seconds": 0.1}
    with serving(**limits) as client:

        def status_with_no_body(path, length):
            return client.ask(path, b"", {"Content-Length": str(length)}).status

        assert status_with_no_body("/translate", 101) == 413
        assert status_with_no_body("/translate_file", 1001) == 413
        assert status_with_no_body("/translate_file", 1000) == 400  # since it is not multipart
        assert status_with_no_body("/translate", 100) == 408
        assert client.ask("/translate", iter([b"q=" + b"a" * 60] * 2)).status == 413  # in chunks
        assert client.translate_file("a.txt", b"word " * 50).status == 200
        assert client.translate_file("a.txt", b"word " * 70).status == 413
        assert running(client) == 0


def test_lines_are_limited_in_number_and_in_length():
    with serving(lines=3, line_characters=10) as client:
        texts = "a\nb\nc", "a\nb\nc\nd", "x" * 11
        assert [client.translate(text).status for text in texts] == [200, 413, 413]
        assert [client.translate_file("a.txt", t.encode()).status for t in texts] == [200, 413, 413]


def test_a_body_that_trickles_is_given_up():
    with serving(silent_seconds=0.2) as client:
        connection = client.send("/translate", b"q", {"Content-Length": "100000"})
        while not select.select([connection.sock], [], [], 0.05)[0]:
            connection.send(b"q")
        assert reply_of(connection).status == 408


@pytest.mark.parametrize(
    ("local_name", "allowed", "refused"),
    [
        ("127.0.0.1", ["localhost:5000", "[::1]:80", "127.0.0.1"], ["127.0.0.1.example", "a.test"]),
        ("mine.test", ["Mine.test:5000", "localhost"], ["localhost.example", "mine.test.example"]),
        (None, ["a.test"], []),
    ],
)
def test_on_this_machine_a_foreign_host_is_refused(local_name, allowed, refused):
    with serving(local_name=local_name) as client:
        for path in "/", "/languages":
            statuses = [client.ask(path, None, {"Host": h}).status for h in allowed + refused]
            assert statuses == [200] * len(allowed) + [403] * len(refused)


def test_a_key_guards_every_route_that_takes_text_and_only_then_may_other_sites_read():
    origin = {"Origin": "https://a.test"}
    with serving(api_key="schlüssel") as client:
        for key in {}, {"api_key": "wrong"}, {"api_key": ["schlüssel"]}:
            assert client.translate("a", **key).status == 403
            assert client.ask("/detect", {"q": "a"} | key).status == 403
            assert client.translate_file("a.txt", b"a", **key).status == 403
        assert LibreTranslateAPI(client.url, "schlüssel").translate("one", "en", "de") == "ONE"
        assert client.translate_file("a.txt", b"a", api_key="schlüssel").status == 200
        assert client.ask("/health", None, origin).headers["access-control-allow-origin"] == "*"
    with serving() as client:
        assert "access-control-allow-origin" not in client.ask("/health", None, origin).headers


def test_downloads_cannot_be_guessed_and_nothing_is_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with serving() as client:
        large = b"<!--" + b"x" * 2_000_000 + b"--><p>one</p>"  # which Starlette spools to a file
        replies = [client.translate_file("a.html", large) for _ in range(2)]
        first, second = (urlsplit(each.json["translatedFileUrl"]).path for each in replies)
        assert first != second
        assert re.fullmatch(r"/download_file/[\w-]{43}\.html", first)
        for name in "a.html", "a.de.html", "..%2F..%2Fsetup.cfg", first.split("/")[-1][1:]:
            assert client.ask(f"/download_file/{name}").status == 404
        assert client.ask(first).content.endswith(b"<p>ONE</p>")
    assert not [*tmp_path.iterdir()]


def test_downloads_expire_and_are_bounded():
    with serving(download_bytes=5) as client:
        first = client.translate_file("a.txt", b"one two")
        assert client.translate_file("a.txt", b"three").status == 429
        assert client.download(first).status == 200
        assert client.translate_file("a.txt", b"three").status == 200
        assert client.download(first).status == 404
    with serving(download_seconds=0.01) as client:
        reply = client.translate_file("a.txt", b"one")
        wait_for(lambda: client.download(reply).status == 404)


def test_behind_a_proxy_a_download_has_the_proxys_address():
    sent = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "a.test", "X-Forwarded-Prefix": "/mt"}
    with serving() as client:
        url = client.translate_file("a.txt", b"one", sent).json["translatedFileUrl"]
    assert url.startswith("https://a.test/mt/download_file/")


def test_a_crash_is_logged_without_the_text_and_the_server_goes_on(caplog):
    with serving(scripted_models(lambda text: {"fine": "gut"}[text])) as client:
        reply = client.translate("confidential")
        assert (reply.status, [*reply.json]) == (500, ["error"])
        assert client.translate("fine").json["translatedText"] == "gut"
    assert "KeyError" in caplog.text
    assert "confidential" not in caplog.text + reply.json["error"]


def test_stopping_finishes_what_was_accepted_and_waits_for_its_download():
    gate = Gate()
    with serving(scripted_models(gate), last_download_seconds=60) as client:
        held = client.send_file("a.txt", b"hold")
        gate.reached.wait(60)
        client.server.should_exit = True
        wait_for(lambda: client.ask("/health").status == 503)
        assert client.translate("late").status == 503
        gate.opened.set()
        assert client.download(reply_of(held)).content == b"HOLD\n"
        wait_for(lambda: not client.is_listening(), 30)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_the_command_serves_the_starter_logs_no_text_and_ends_on_sigterm(monkeypatch):
    monkeypatch.setenv("NMT_API_KEY", "sesame")
    with spawn("serve", "--port=0", text=True) as process:
        try:
            said = process.stderr.readline() + process.stderr.readline()
            client = Client(int(re.search(r"http://127.0.0.1:(\d+)", said)[1]))
            assert client.ask("/translate?q=Confidential&source=en&target=de", b"").status == 403
            lines = [f"Confidential: I have {number} dogs." for number in range(500)]
            accepted = client.send("/translate", text_request(lines, api_key="sesame"))
            assert client.ask("/health").status == 200
            process.send_signal(signal.SIGTERM)
            assert reply_of(accepted).json["translatedText"] == nmt.Translator.load().translate(
                lines
            )
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, output) == (128 + signal.SIGTERM, "")
    assert not re.search("Confidential|sesame|Warning|Traceback", said + errors)


@pytest.mark.parametrize(("key", "warns"), [(None, True), ("sesame", False)])
def test_an_open_address_warns_unless_there_is_a_key(key, warns, monkeypatch, caplog):
    monkeypatch.setattr("nmt.server.listening.is_local", lambda _: False)
    monkeypatch.setattr(Server, "run", lambda *_: None)
    nmt.serve(port=0, api_key=key)
    assert ("Give --api-key" in caplog.text) == warns


def test_a_port_in_use_and_a_missing_library_are_explained(monkeypatch):
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    monkeypatch.setattr("logging.Logger.setLevel", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "Choose another --port" in result.stderr
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install "nmt-cli[serve]"' in cli("serve").stderr
