"""Load `nmt serve`, which this script starts, beside an endpoint that does nothing.

The clients share the machine with the server, and are the same for both.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil
import uvloop
from common import TASKS, machine

import nmt
from nmt.system.lines import read_lines

CLIENTS, FILE_LINES = 32, 10_000

# The same libraries and settings as `nmt serve`.
DOES_NOTHING = """
import sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from nmt.server.listening import listen, url_of

async def nothing(request):
    return Response(b"{}", media_type="application/json")

listener = listen("127.0.0.1", 0)
print(url_of(listener), file=sys.stderr, flush=True)
app = Starlette(routes=[Route("/translate", nothing, methods=["POST"])])
config = uvicorn.Config(app, log_config=None, access_log=False, proxy_headers=False)
uvicorn.Server(config).run([listener])
"""


@contextmanager
def started(*arguments: str) -> Iterator[tuple[int, psutil.Process]]:
    """Yield the port and the process of a server."""
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            addresses = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr)
            yield int(next(filter(None, addresses))[1]), psutil.Process(server.pid)
        finally:
            server.terminate()


def request(path: str, media_type: str, body: bytes) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {media_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def sentence_request(sentence: str) -> bytes:
    body = json.dumps({"q": sentence, "source": "en", "target": "de"})
    return request("/translate", "application/json", body.encode())


def file_request(lines: list[str]) -> bytes:
    fields = {'"source"': "en", '"target"': "de", '"file"; filename="a.txt"': "\n".join(lines)}
    parts = (
        f"--cut\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n"
        for name, value in fields.items()
    )
    body = "".join(parts) + "--cut--\r\n"
    return request("/translate_file", "multipart/form-data; boundary=cut", body.encode())


async def client(port: int, requests: Iterator[tuple[int, bytes]], answers: dict) -> list[float]:
    """Send requests one after another, and return each one's seconds.

    A client library would take more of the processor than the server does.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for number, message in requests:
        start = time.perf_counter()
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        seconds.append(time.perf_counter() - start)
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"Request {number} failed: {body.decode()}")
        answers[number] = body
    writer.close()
    return seconds


async def load(port: int, sentences: list[str]) -> tuple[float, list[str | None]]:
    """Return the requests a second, and the translations."""
    requests, answers = enumerate(list(map(sentence_request, sentences))), {}
    start = time.perf_counter()
    await asyncio.gather(*(client(port, requests, answers) for _ in range(CLIENTS)))
    rate = len(sentences) / (time.perf_counter() - start)
    return rate, [json.loads(answers[n]).get("translatedText") for n in range(len(sentences))]


async def beside_a_file(port: int, sentences: list[str], lines: list[str]) -> None:
    requests = list(enumerate(map(sentence_request, sentences)))
    idle = await client(port, iter(requests[:300]), {})
    upload = asyncio.create_task(client(port, iter([(0, file_request(lines))]), {}))

    def while_it_lasts() -> Iterator[tuple[int, bytes]]:
        for each in cycle(requests):
            if upload.done():
                return
            yield each

    busy = await client(port, while_it_lasts(), {})
    (alone,) = await client(port, iter([(0, file_request(lines))]), {})
    for name, seconds in ("idle", idle), (f"beside a file of {len(lines):,} lines", busy):
        print(
            f"One sentence, {name}: median {1000 * statistics.median(seconds):.1f} ms, 95% within "
            f"{1000 * statistics.quantiles(seconds, n=20)[-1]:.1f} ms, worst "
            f"{1000 * max(seconds):.0f} ms, of {len(seconds):,}"
        )
    print(f"The file took {upload.result()[0]:.1f} s, and {alone:.1f} s alone")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--times", type=int, default=10, help="as many requests, for memory")
    arguments = parser.parse_args()
    count = arguments.requests
    # Distinct sentences, spread evenly over a file that is sorted by length.
    corpus = list(dict.fromkeys(read_lines(TASKS["tatoeba"].files(arguments.data, "train")[0])))
    sentences, lines = (corpus[:: len(corpus) // size][:size] for size in (count, FILE_LINES))
    command = [sys.executable, "-m", "nmt", "translate", "-q"]
    printed = subprocess.run(command, input="\n".join(sentences), capture_output=True, text=True)
    expected, translator = printed.stdout.splitlines(), nmt.Translator.load()
    print(machine())
    with (
        started("-c", DOES_NOTHING) as (idle_port, _),
        started("-m", "nmt", "serve", "--port=0") as (port, server),
    ):
        rounds, megabytes = [], []
        for _ in range(arguments.rounds):
            start = time.perf_counter()
            translator.translate(sentences)
            library = count / (time.perf_counter() - start)
            nothing, _ = uvloop.run(load(idle_port, sentences))
            served, translations = uvloop.run(load(port, sentences))
            megabytes.append(server.memory_info().rss / 1e6)
            equal = sum(one == other for one, other in zip(translations, expected, strict=True))
            print(f"{equal:,} of {count:,} answers equal those of `nmt translate`")
            rounds.append((served, nothing, library, served / min(nothing, library)))
        print(
            "A second, in the median round: nmt serve {:,.0f}; doing nothing {:,.0f}; "
            "Translator.translate {:,.0f}. Ratio to the lower {:.2f}".format(
                *map(statistics.median, zip(*rounds, strict=True))
            )
        )
        if arguments.times:
            uvloop.run(load(port, list(islice(cycle(corpus), arguments.times * count))))
            print(
                f"Memory: {megabytes[0]:.0f} MB after {count:,} requests, and "
                f"{server.memory_info().rss / 1e6:.0f} MB after {arguments.times * count:,} more"
            )
        uvloop.run(beside_a_file(port, sentences, lines))


if __name__ == "__main__":
    main()
