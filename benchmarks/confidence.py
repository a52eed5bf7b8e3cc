"""How well a published model's confidence ranks its lines, on text that it was not fitted to."""

import argparse
from pathlib import Path

import numpy as np
from common import machine
from pretrained import MODEL, catalogue_pairs, line_pairs
from sacrebleu import sentence_chrf

import nmt
from nmt.training.run.calibration import rank_correlation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--lines", type=int, default=200, help="of each set")
    arguments = parser.parse_args()
    data, translator = arguments.data, nmt.Translator.load(arguments.model, target_language="de")
    sets = {
        "news": line_pairs(data / "ntrex/news.en", data / "ntrex/news.de"),
        "cars": line_pairs(data / "terms/cars.en", data / "terms/cars.de"),
        "transmission": catalogue_pairs(data / "software/test/de"),
    }
    print(machine())
    for name, every_pair in sets.items():
        pairs = every_pair[:: max(1, len(every_pair) // arguments.lines)][: arguments.lines]
        results = translator.translate_in_detail(source for source, _ in pairs)
        rows = [
            (result.confidence, sentence_chrf(result.translation, [reference]).score)
            for result, (_, reference) in zip(results, pairs, strict=True)
            if result.confidence is not None
        ]
        confidences, chrfs = np.array(sorted(rows, key=lambda row: row[0])).T
        fifth = len(rows) // 5
        print(
            f"{name:13}{len(rows)} lines: rank correlation "
            f"{rank_correlation(confidences, chrfs):.2f}; chrF {chrfs[:fifth].mean():.0f} in the "
            f"least confident fifth, and {chrfs[-fifth:].mean():.0f} in the most"
        )


if __name__ == "__main__":
    main()
