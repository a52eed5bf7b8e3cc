import io
import random

import pytest
from support import toy_pairs

from nmt.training.data.cleaning import Corpus


def corpus(pairs):
    made = Corpus(io.BytesIO())
    made.add(pairs)
    made.clean("data")
    return made


def uneven_pairs(count):
    rng = random.Random(0)
    lengths = [rng.randint(20, 60) for _ in range(count)]
    return [
        (f"{i}" + "a" * n, f"{i}" + "b" * (n + rng.randint(0, 8))) for i, n in enumerate(lengths)
    ]


def test_pairs_are_dropped_together_and_counted_by_reason():
    good = [("a", "A"), ("a", "other"), ("same", "same"), ("A", "a")]
    cleaned = corpus([good[0], ("", "B"), ("c", ""), good[0], ("d", "D" * 200), *good[1:]])
    assert list(cleaned) == good
    assert cleaned.dropped == {"empty": 2, "duplicate": 1, "unequal in length": 1}


def test_unequal_means_unlike_the_rest_of_the_corpus():
    pairs = [(f"{n}" + "x" * 30, "y" * 300) for n in range(9)]
    assert list(corpus([*pairs, ("x" * 300, "y" * 300)])) == pairs


def test_the_dev_set_is_random_and_shares_no_sentence_with_training():
    pairs = [(f"source {n // 2:04}", f"target {(n + 1) // 2 % 700:04}") for n in range(3000)]
    cleaned = corpus(pairs)
    dev = cleaned.hold_out()
    assert 60 < len(dev) <= 120
    assert not {side for pair in dev for side in pair} & {side for pair in cleaned for side in pair}
    assert 0.3 < sum(pairs.index(pair) < 1500 for pair in dev) / len(dev) < 0.7
    assert len(cleaned) >= 0.8 * len(pairs)


def test_the_dev_set_survives_reordering_and_mostly_stays_as_the_corpus_grows():
    pairs = toy_pairs(2400)
    dev = corpus(pairs[:2000]).hold_out()
    assert corpus(pairs[1999::-1]).hold_out() == dev
    assert corpus(pair[::-1] for pair in pairs[:2000]).hold_out() == [pair[::-1] for pair in dev]
    assert len({*dev} & {*corpus(pairs).hold_out()}) > 0.85 * len(dev)


@pytest.mark.parametrize("pairs", [toy_pairs(3), [(f"line {n}", "ja") for n in range(500)]])
def test_no_dev_set_is_taken_from_a_corpus_that_cannot_spare_one(pairs):
    cleaned = corpus(pairs)
    assert cleaned.hold_out() == []
    assert list(cleaned) == pairs


def test_dev_sentences_are_removed_from_training_with_a_count(caplog):
    pairs = toy_pairs(20)
    cleaned = corpus(pairs)
    cleaned.exclude([pairs[0], ("new", pairs[1][1]), ("new", "neu")], "dev")
    assert list(cleaned) == pairs[2:]
    assert "2 dev lines are also in the training set" in caplog.text
    cleaned.exclude(pairs, "dev")
    assert list(cleaned) == pairs[2:]
    assert "too high" in caplog.text


def test_an_escaped_or_tokenised_corpus_is_counted(caplog):
    corpus([*toy_pairs(50), ("one stray", "ein Ausrutscher .")])
    assert not caplog.text
    corpus([("water", "l' eau"), ("the water", "l &apos; eau ."), ("it is", "il est .")])
    assert "2 of the targets, first in pair 2" in caplog.text


@pytest.mark.parametrize(("count", "lost", "before"), [(2000, 1000, 1205), (80, 0, 74)])
def test_shifted_sides_are_noticed(caplog, count, lost, before):
    sources, targets = map(list, zip(*uneven_pairs(count), strict=True))
    corpus(zip(sources, targets[:lost] + targets[lost + 1 :] + ["end"], strict=True))
    assert f"shifted against each other by 1, from before pair {before}" in caplog.text


def test_an_aligned_corpus_is_not_called_shifted(caplog):
    corpus(uneven_pairs(2000))
    corpus(sorted(uneven_pairs(2000), key=lambda pair: len(pair[0])))
    assert not caplog.text
