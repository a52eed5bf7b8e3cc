"""Speed of --size base: training beside the device's peak, decoding beside transformers."""

import argparse
import importlib.util
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from common import TASKS, machine, run_nmt

from nmt.engines.pytorch.engine import TorchEngine
from nmt.model.architecture import Architecture
from nmt.pictures.curves import read_log
from nmt.search.hypotheses import SearchRequest, SearchSettings
from nmt.store.finding import open_model
from nmt.system.devices import uses_bfloat16

LENGTH = 20  # of every source and every translation, so that both engines do the same work


def seconds(work: Callable[[], object], device: torch.device) -> float:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_flops(device: torch.device) -> float:
    """What one large matrix product reaches."""
    size = 8192 if device.type == "cuda" else 1024
    dtype = torch.bfloat16 if uses_bfloat16("auto", device) else torch.float32
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    return 10 * 2 * size**3 / seconds(lambda: [matrix @ matrix for _ in range(10)], device)


def generate_seconds(shape: Architecture, sources: torch.Tensor, device: torch.device) -> float:
    from transformers import MarianConfig, MarianMTModel

    config = MarianConfig(
        vocab_size=shape.vocabulary,
        d_model=shape.width,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        encoder_ffn_dim=shape.feed_forward,
        decoder_ffn_dim=shape.feed_forward,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        pad_token_id=1,
        decoder_start_token_id=1,
    )
    model = MarianMTModel(config).to(device).eval()
    steps = {"min_new_tokens": LENGTH + 1, "max_new_tokens": LENGTH + 1}
    return seconds(
        lambda: [
            model.generate(batch, num_beams=4, **steps) for batch in sources.to(device).split(256)
        ],
        device,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--batch", type=int, default=32768)
    parser.add_argument("--sentences", type=int, default=2048)
    arguments = parser.parse_args()
    device, (src, tgt) = (
        torch.device(arguments.device),
        TASKS["europarl"].files(arguments.data, "train"),
    )
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        plan = (
            f"--set=batch_tokens={arguments.batch}",
            "--set=validations=1",
            "--set=dev_sentences=1",
        )
        run_nmt(
            "train",
            "--src",
            src,
            "--tgt",
            tgt,
            "-o",
            folder,
            "--size=base",
            "--steps",
            arguments.steps,
            "--device",
            device,
            *plan,
        )
        rate = [entry for entry in read_log(Path(folder)) if "loss" in entry][-1][
            "tokens_per_second"
        ]
        checkpoint = open_model(folder).load(device)
    shape, model, tokenizer = checkpoint.config.architecture, checkpoint.model, checkpoint.tokenizer
    share = 6 * shape.parameters * rate / peak_flops(device)
    print(
        f"Training: {rate:,.0f} target tokens a second, {share:.0%} of a large matrix "
        "product's FLOPs"
    )

    model.output_bias.data[0] = -1e4  # never ends before the limit
    sources = torch.randint(300, shape.vocabulary, (arguments.sentences, LENGTH))
    engine = TorchEngine(model, tokenizer)
    requests = [SearchRequest(source, LENGTH) for source in sources.tolist()]
    ours = seconds(lambda: engine.search(requests, SearchSettings()), device)
    print(f"Decoding, beam 4, {LENGTH} tokens: {len(sources) / ours:,.1f} sentences a second")
    if importlib.util.find_spec("transformers"):
        print(
            "Against transformers' generate: "
            f"{generate_seconds(shape, sources, device) / ours:.2f} times"
        )
    else:
        print("transformers is not installed, so there is no comparison.")


if __name__ == "__main__":
    main()
