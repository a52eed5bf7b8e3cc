"""Sockeye, with an nmt model's shape and pieces. docs/benchmarks.md says how to install it."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from common import Task
from sentencepiece import SentencePieceProcessor

import nmt
from nmt.system.lines import read_lines
from nmt.text.normalisation import tidy

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # Sockeye pickles its own checkpoints

BATCH_TOKENS = 1024
DROPOUT = 0.1


class Sockeye:
    def __init__(self, model: Path) -> None:
        self.shape = nmt.info(model).architecture
        self.pieces = SentencePieceProcessor(str(model / "tokenizer.model"))

    def split(self, lines: list[str]) -> list[str]:
        return [
            " ".join(pieces) for pieces in self.pieces.encode(list(map(tidy, lines)), out_type=str)
        ]

    def train(self, task: Task, data: Path, output: Path, updates: int) -> tuple[float, float]:
        """Return its updates and its target tokens a second, without start-up or validation."""
        shape, texts = self.shape, {}
        for part, flags in ("train", ("-s", "-t")), ("dev", ("-vs", "-vt")):
            for flag, path in zip(flags, task.files(data, part), strict=True):
                texts[flag] = self.split(list(read_lines(path)))
        options = f"""--use-cpu --shared-vocab
            --num-layers {shape.encoder_layers}:{shape.decoder_layers}
            --transformer-model-size {shape.width} --num-embed {shape.width}
            --transformer-attention-heads {shape.heads}
            --transformer-feed-forward-num-hidden {shape.feed_forward}
            --transformer-dropout-attention 0 --transformer-dropout-act 0
            --transformer-dropout-prepost {DROPOUT} --batch-size {BATCH_TOKENS}
            --batch-type max-word
            --bucket-width 4 --initial-learning-rate 0.003 --learning-rate-warmup 400
            --learning-rate-scheduler-type linear-decay --optimizer-betas 0.9:0.98
            --max-updates {updates} --checkpoint-interval {updates} --decode-and-evaluate 0"""
        command = [sys.executable, "-m", "sockeye.train", "-o", str(output), *options.split()]
        with tempfile.TemporaryDirectory() as folder:
            for flag, lines in texts.items():
                Path(folder, flag).write_text("\n".join(lines) + "\n", encoding="utf-8")
                command += [flag, str(Path(folder, flag))]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr[-3000:])
        rates = re.findall(r"s/sec=([\d.]+) .*u/sec=([\d.]+)", done.stderr)
        updates_a_second = statistics.harmonic_mean(float(steps) for _, steps in rates)
        pairs_an_update = statistics.mean(float(pairs) / float(steps) for pairs, steps in rates)
        # Its own count of tokens is not of real target tokens. It leaves out pairs of over 95.
        lengths = [
            (len(s.split()), len(t.split())) for s, t in zip(texts["-s"], texts["-t"], strict=True)
        ]
        tokens_a_pair = statistics.mean(pair[1] + 1 for pair in lengths if max(pair) <= 95)
        return updates_a_second, updates_a_second * pairs_an_update * tokens_a_pair

    def translator(self, folder: Path, batch: int) -> Callable[[list[str]], list[str]]:
        """From strings to strings, with beam 4."""
        from sockeye import inference, model

        cpu = torch.device("cpu")
        models, source_vocabs, target_vocabs = model.load_models(
            cpu, [str(folder)], inference_only=True
        )
        for each in models:
            each.eval()
        translator = inference.Translator(
            device=cpu,
            ensemble_mode="linear",
            scorer=inference.CandidateScorer(1.0, 0.0, 0.0),
            batch_size=batch,
            beam_size=4,
            beam_search_stop="all",
            models=models,
            source_vocabs=source_vocabs,
            target_vocabs=target_vocabs,
        )

        def translate(lines: list[str]) -> list[str]:
            inputs = list(
                map(inference.make_input_from_plain_string, range(len(lines)), self.split(lines))
            )
            return [
                self.pieces.decode(
                    found.tokens[:-1] if found.tokens[-1:] == ["</s>"] else found.tokens
                )
                for found in translator.translate(inputs)
            ]

        return translate
