"""Export a model for CTranslate2, and run the export there."""

from collections.abc import Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from nmt.engines.ctranslate2.conversion import convert
from nmt.tokenization.marian import FILES
from nmt.tokenization.tokenizer import END

LIBRARY = "ctranslate2"
USAGE = """import ctranslate2, sentencepiece

source = sentencepiece.SentencePieceProcessor(f"{{folder}}/source.spm")
target = sentencepiece.SentencePieceProcessor(f"{{folder}}/target.spm")
pieces = [{tag}*source.encode("A sentence.", out_type=str), "</s>"]
(result,) = ctranslate2.Translator(folder).translate_batch(
    [pieces], beam_size=4, max_input_length=0, max_decoding_length=512
)
print(target.decode(result.hypotheses[0]).replace("▁", " "))"""


write = convert


def greedy(folder: Path, tag: str, texts: Sequence[str], steps: int) -> list[list[str]]:
    """Return the pieces of CTranslate2's greedy translation of each text, in fp32."""
    from ctranslate2 import Translator

    model = SentencePieceProcessor(model_proto=(folder / FILES["source"]).read_bytes())
    sources = [[*tag.split(), *model.encode(text, out_type=str), END] for text in texts]
    results = Translator(str(folder), compute_type="float32").translate_batch(
        sources, beam_size=1, max_input_length=0, max_decoding_length=steps
    )
    return [result.hypotheses[0] for result in results]
