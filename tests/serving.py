"""A real server in a thread, with any models, and a client that hides nothing of HTTP."""

import json
import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from scripted import scripted
from support import wait_for

from nmt.server.app import App
from nmt.server.corrections import Corrections
from nmt.server.corrections_file import CorrectionsFile
from nmt.server.limits import Limits
from nmt.server.listening import Server, listen
from nmt.server.models import Model, Models


class Reply(NamedTuple):
    status: int
    headers: dict
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def send(self, path, body=None, headers=None, method=None):
        """Send a request, and return its connection without waiting for the answer."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        return connection

    def ask(self, *arguments, **options):
        return reply_of(self.send(*arguments, **options))

    def translate(self, q, **fields):
        return self.ask("/translate", text_request(q, **fields))

    def suggest(self, q, s, **fields):
        return self.ask("/suggest", text_request(q, s=s, **fields))

    def take_back(self, q, **fields):
        return self.ask("/take_back", text_request(q, **fields))

    def send_file(self, name, content, headers=None, **fields):
        parts = [
            f'name="{key}"\r\n\r\n{value}'.encode()
            for key, value in ({"source": "en", "target": "de"} | fields).items()
        ]
        parts.append(f'name="file"; filename="{name}"\r\n\r\n'.encode() + content)
        opening = b"--=cut=\r\nContent-Disposition: form-data; "
        body = b"".join(opening + part + b"\r\n" for part in parts) + b"--=cut=--\r\n"
        kind = {"Content-Type": 'multipart/form-data; boundary="=cut="'}
        return self.send("/translate_file", body, kind | (headers or {}))

    def translate_file(self, *arguments, **options):
        return reply_of(self.send_file(*arguments, **options))

    def download(self, reply):
        return self.ask(urlsplit(reply.json["translatedFileUrl"]).path)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def text_request(q, **fields):
    return {"q": q, "source": "en", "target": "de"} | fields


def reply_of(connection):
    with closing(connection):
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        return Reply(response.status, headers, response.read())


def scripted_models(model=str.upper, directions=(("en", "de"),)):
    """`model` is any function from text to text."""
    return Models([Model("test", list(directions), lambda pair: scripted(model, to=pair[1]))])


@contextmanager
def serving(models=None, api_key=None, local_name="127.0.0.1", port=0, corrections=None, **limits):
    limits = Limits(**{"last_download_seconds": 0} | limits)
    models = models or scripted_models()
    kept = corrections and Corrections(CorrectionsFile(corrections), models, limits)
    app = App(models, api_key, local_name, limits, kept)
    server, listener = Server(app), listen("127.0.0.1", port)
    client = Client(listener.getsockname()[1])
    client.app, client.server = app, server
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    wait_for(lambda: server.started)
    try:
        yield client
    finally:
        server.should_exit = True
        thread.join(60)
        assert not thread.is_alive()


class Gate:
    """A model that stops at any text with "hold" in it, until it is opened."""

    def __init__(self):
        self.reached, self.opened, self.seen = threading.Event(), threading.Event(), []

    def __call__(self, text):
        self.seen.append(text)
        if "hold" in text:
            self.reached.set()
            assert self.opened.wait(60)
        return text.upper()
