"""A translator whose model is any function from text to text, so that a test can be its enemy."""

from support import read_document

import nmt
from nmt.engines.interface import Engine
from nmt.model.architecture import Architecture
from nmt.search.hypotheses import Hypothesis
from nmt.store.config import Decoding, ModelConfig
from nmt.tokenization.tokenizer import PLACEHOLDERS
from nmt.translating.glossary import Glossary


class Characters:
    end, unknown, banned, prefix, size = 0, -1, (), (), 0x110000
    pieces = source_pieces = ()

    def __init__(self, symbols):
        self.placeholders = dict.fromkeys(PLACEHOLDERS if symbols else (), 1)

    def encode_sources(self, texts):
        return [list(map(ord, text)) for text in texts]

    def knows(self, text):
        return not {*text} & {*"ŋ€"}

    def decode(self, ids):
        return "".join(map(chr, ids))

    def decode_all(self, targets):
        return list(map(self.decode, targets))


class Scripted(Engine):
    def __init__(self, model, symbols):
        self.model, self.tokenizer, self.shown, self.calls = model, Characters(symbols), [], 0

    def search(self, requests, settings, progress=None):
        texts = [self.tokenizer.decode(request.tokens[:-1]) for request in requests]
        self.shown += texts
        self.calls += 1
        return [[Hypothesis(list(map(ord, self.model(text))), -1.0)] for text in texts]


def scripted(model=str, to="de", glossary=None, limit=256, symbols=True, **options):
    """`shown` lists all that the model was asked."""
    shape = Architecture(8, 1, 1, 8, 8, 1)
    config = ModelConfig(shape, ["en"], [to] if to else [], decoding=Decoding(limit))
    engine = Scripted(model, symbols)
    translator = nmt.Translator(config, engine, glossary and Glossary(glossary.items()), **options)
    translator.shown = engine.shown
    return translator


def backwards(text):
    return " ".join(reversed(text.split()))


def rewritten(path, content, model=str, **options):
    """The text of a document, translated."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    translator = scripted(model, **options)
    document = read_document(path, "en", translator.config.target_language)
    results = translator.translate_marked(document.texts)
    return document.write(result.marked for result in results).content.decode()
