"""A toy language pair, tiny models, and ways to run the program."""

import json
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

import torch
from typer.testing import CliRunner

import nmt
from nmt.commands.app import build_app
from nmt.files.reading import parse_document
from nmt.formats.core.document import read_content
from nmt.formats.core.source import Source
from nmt.formats.kinds import format_of
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.system.encodings import DEFAULT_ENCODING

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
NMT = [sys.executable, str(ROOT / "cli.py")]

WORDS = {
    "red": "rot", "blue": "blau", "green": "grün", "cat": "katze", "dog": "hund", "bird": "vogel",
    "sees": "sieht", "eats": "isst", "runs": "läuft", "big": "groß", "old": "alt", "fish": "fisch",
}  # fmt: skip
TINY = {"width": 16, "feed_forward": 32, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}


def toy_translation(line):
    """Word for word, with the first word moved to the end."""
    first, *rest = (WORDS[word] for word in line.split())
    return " ".join([*rest, first])


def toy_pairs(count, seed=0):
    rng, lines = random.Random(seed), {}
    while len(lines) < count:
        lines[" ".join(rng.sample(list(WORDS), rng.randint(3, 6)))] = None
    return [(line, toy_translation(line)) for line in lines]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_pairs(folder, pairs, stem="train"):
    sources, targets = zip(*pairs, strict=True)
    return write(folder / f"{stem}.en", sources), write(folder / f"{stem}.de", targets)


def train_tiny(files, output, set=None, **options):
    settings = ({} if "model" in options else TINY) | {"batch_tokens": 128} | (set or {})
    options = {"device": "cpu"} | options
    return nmt.train(src=files[0], tgt=files[1], output=output, set=settings, **options)


def tiny_command(files, output, *more):
    given, usual = " ".join(map(str, more)), TINY | {"batch_tokens": 128}
    settings = [f"--set={key}={value}" for key, value in usual.items() if f"{key}=" not in given]
    data = ["--src", files[0], "--tgt", files[1], "-o", output]
    device = [] if "--device" in given else ["--device=cpu"]
    return [str(part) for part in ("train", *data, *device, *settings, *more)]


def random_model(seed=0, **changes):
    """With every parameter random, so that a misplaced bias or gain shows."""
    shape = {"vocabulary": 23, "encoder_layers": 2, "decoder_layers": 2, "width": 16}
    model = Transformer(Architecture(**shape | {"feed_forward": 24, "heads": 4} | changes))
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        parameter.data = 0.3 * torch.randn(parameter.shape, generator=generator)
        parameter.data += name.endswith("norm.weight")
    return model


def search(engine, sources, settings, progress=None, **rules):
    """With the usual rules for each source, but for `rules`."""
    requests = [request._replace(**rules) for request in engine.make_requests(sources, settings)]
    return engine.search(requests, settings, progress)


def cli(*arguments, stdin=None):
    """Run a command in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(build_app(), list(map(str, arguments)), stdin, catch_exceptions=False)


def spawn(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*NMT, *map(str, arguments)], **pipes | options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def log_of(folder):
    path = folder / "run" / "log.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != "lock"}


def visible_contents(folder):
    """Without the records that lie beside outputs."""
    return {path: content for path, content in contents(folder).items() if path.suffix != ".nmt"}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return str(listener.getsockname()[1])


def read_document(path, language=None, target_language=None):
    blank = Source("", str(path), format_of(path), language, target_language)
    return parse_document(read_content(path), blank, DEFAULT_ENCODING)
