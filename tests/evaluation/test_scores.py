import random

import pytest
import sacrebleu

from nmt.evaluation.scores import Scorer

WORDS = "der", "Hund,", "(Katze)", "läuft.", "a", "!", "'schnell"


def lines(seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, 9))) for _ in range(30)]


@pytest.mark.parametrize("count", [1, 3])
def test_scores_equal_those_of_sacrebleus_public_functions(count):
    hypotheses, references = ["", *lines(9)[1:]], [lines(seed) for seed in range(count)]
    scorer = Scorer(references, "de")
    scores = {name: scorer.value(name, t.sum(0)) for name, t in scorer.count(hypotheses).items()}
    assert scores == pytest.approx(
        {
            "bleu": sacrebleu.corpus_bleu(hypotheses, references).score,
            "chrf": sacrebleu.corpus_chrf(hypotheses, references).score,
            "chrf_plus_plus": sacrebleu.corpus_chrf(hypotheses, references, word_order=2).score,
        }
    )
