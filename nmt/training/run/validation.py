"""Score a model on the dev set, and choose its length penalty there."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nmt.engines.engine import engine_for
from nmt.engines.interface import Engine
from nmt.evaluation.scores import Scorer
from nmt.formats.corpora.pairs import Pair
from nmt.search.hypotheses import Hypothesis, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.store.config import Decoding, DevScores, Direction
from nmt.store.folder import TorchModel
from nmt.text.normalisation import tidy
from nmt.tokenization.tokenizer import Tokenizer, output_text
from nmt.training.plan.settings import Plan
from nmt.training.run.calibration import calibrate
from nmt.training.run.selection import Mark
from nmt.translating.confidence import signals

LENGTH_PENALTIES = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
# Below either score, BLEU rests on a few easy lines, and prefers a model that omits the rest.
_RELIABLE_BLEU, _RELIABLE_CHRF = 20, 40
_LOSS_SENTENCES = 200  # a loss is steady on far fewer than BLEU needs
_UNRELATED_PAIRS = 200  # a small dev set is paired with several neighbours, to make so many


@dataclass(frozen=True)
class DevResult(Mark):
    source: str  # one sentence, to show
    translation: str
    hypotheses: Sequence[Hypothesis] = ()  # one for each sentence
    loss: float | None = None  # for each target token, with no smoothing


class Validator:
    def __init__(
        self,
        dev: Sequence[Pair],
        tokenizer: Tokenizer,
        plan: Plan,
        direction: Direction,
        is_thorough: bool = False,
    ) -> None:
        """Greedy search ranks checkpoints as a beam does, in a third of the time.

        A validator that `is_thorough` searches as `nmt translate` does, to tell close ones apart.
        """
        self._is_thorough = is_thorough
        self._pairs = random.Random(0).sample(dev, min(len(dev), plan.dev_sentences))
        encoded = tokenizer.encode_sources([source for source, _ in self._pairs])
        # The rare line over the limit is scored on its beginning, alike at every validation.
        self._sources = [[*ids[: plan.max_length], tokenizer.end] for ids in encoded]
        references = [tidy(target) for _, target in self._pairs[:_LOSS_SENTENCES]]
        encoded = tokenizer.encode_targets(references)
        self._targets = [[*ids[: plan.max_length], tokenizer.end] for ids in encoded]
        self._tokenizer, self._direction = tokenizer, direction
        self._scorer = Scorer([[target for _, target in self._pairs]], direction.target)

    def __len__(self) -> int:
        return len(self._pairs)

    def validate(self, model: TorchModel, decoding: Decoding) -> DevResult:
        engine = engine_for(model, self._tokenizer)
        settings = SearchSettings(length_ratio=decoding.length_ratio)
        if self._is_thorough:
            settings = replace(settings, length_penalty=decoding.length_penalty)
            found = engine.run(
                search_without_loops(engine.make_requests(self._sources, settings), settings)
            )
        else:
            settings = replace(settings, beam=1)
            found = engine.search(engine.make_requests(self._sources, settings), settings)
        result = self._result([hypotheses[0] for hypotheses in found])
        return replace(result, loss=self._loss(engine))

    def _loss(self, engine: Engine) -> float | None:
        scores = engine.score(self._sources[: len(self._targets)], self._targets)
        loss = -sum(map(sum, scores)) / sum(map(len, scores))
        return loss if math.isfinite(loss) else None

    def choose_length_penalty(
        self, model: TorchModel, decoding: Decoding, penalties: Sequence[float]
    ) -> tuple[float, DevResult]:
        """Return the penalty that scores best, with its result.

        A penalty decides only when a search stops and what it picks, so one search tries them all.
        """
        patient = SearchSettings(
            length_ratio=decoding.length_ratio,
            length_penalty=max(penalties),
            shortcuts=False,
        )
        engine = engine_for(model, self._tokenizer)
        requests = engine.make_requests(self._sources, patient)
        found = engine.run(search_without_loops(requests, patient))
        results = {}
        for penalty in penalties:
            rank = replace(patient, length_penalty=penalty).rank
            results[penalty] = self._result(
                [
                    max(
                        (rank(each, len(source)), index, each)
                        for index, each in enumerate(hypotheses)
                    )[2]
                    for hypotheses, source in zip(found, self._sources, strict=True)
                ]
            )
        shortest = results[min(penalties)]
        if shortest.bleu >= _RELIABLE_BLEU and shortest.chrf >= _RELIABLE_CHRF:
            return max(results.items(), key=lambda item: item[1].score)
        return max(results.items(), key=lambda item: item[1].chrf)

    def scores(self, result: DevResult, pairs: int = 0, final: bool = False) -> DevScores:
        """Only `final` scores have that against unrelated lines, which takes a while."""
        unrelated = None
        if final:
            texts = self._texts(result.hypotheses)
            # The sentences are in a random order, so a neighbour is as unrelated as any.
            shifts = range(1, max(2, min(len(texts), 1 + _UNRELATED_PAIRS // len(texts))))
            counts = [self._scorer.count(texts[shift:] + texts[:shift])["chrf"] for shift in shifts]
            unrelated = self._scorer.value("chrf", np.concatenate(counts).sum(0))
        languages = self._direction.source, self._direction.target
        return DevScores(*languages, pairs, len(self), result.bleu, result.chrf, unrelated)

    def calibrate_confidence(self, result: DevResult, decoding: Decoding) -> list[float] | None:
        texts = self._texts(result.hypotheses)
        chrfs = [self._scorer.value("chrf", line) for line in self._scorer.count(texts)["chrf"]]
        lines = zip(self._pairs, self._sources, result.hypotheses, texts, strict=True)
        return calibrate(
            [signals(pair[0], ids, found, text, decoding) for pair, ids, found, text in lines],
            chrfs,
        )

    def _texts(self, hypotheses: Sequence[Hypothesis]) -> list[str]:
        return [output_text(self._tokenizer, hypothesis.tokens) for hypothesis in hypotheses]

    def _result(self, hypotheses: list[Hypothesis]) -> DevResult:
        texts = self._texts(hypotheses)
        counts = self._scorer.count(texts)
        bleu, chrf = (self._scorer.value(name, counts[name].sum(0)) for name in ("bleu", "chrf"))
        return DevResult(bleu, chrf, self._pairs[0][0], texts[0], hypotheses)
