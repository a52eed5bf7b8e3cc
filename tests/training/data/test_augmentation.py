import re

import numpy as np
import pytest
from orthographies import spelling_with

from nmt.spans.respelling import Spellings
from nmt.store.finding import open_model
from nmt.tokenization.tokenizer import PLACEHOLDERS
from nmt.training.data.augmentation import PairAugmenter, PoolAugmenter
from nmt.training.plan.settings import Plan


def masked(*pair):
    return PairAugmenter([pair], PLACEHOLDERS, seed=0).mask_spans(pair)


def test_a_span_becomes_the_same_symbol_on_both_sides_and_tags_go():
    source, target = masked("<b>{a}</b> sees %s", "%s wird von <b>{a}</b> gesehen")
    first, second = re.fullmatch(r"(⟦\d⟧) sees (⟦\d⟧)", source).groups()
    assert first != second
    assert target == f"{second} wird von {first} gesehen"


def test_a_fragment_loses_its_stop_on_both_sides_or_is_a_name():
    pair = "Open the door.", "Öffne die Tür!"
    edits = {PairAugmenter([pair], (), seed).make_fragment(pair) for seed in range(40)}
    assert {edit for edit in edits if edit[0] != edit[1]} == {("Open the door", "Öffne die Tür")}


@pytest.mark.parametrize("pair", [("Hi %s", "Hallo %d"), ("%s " * 9, "%s " * 9), ("<b></b>",) * 2])
def test_a_pair_that_cannot_be_masked_alike_stays(pair):
    assert masked(*pair) == pair


def test_a_word_with_a_sign_for_a_letter_is_replaced_whole(tiny):
    tokenizer, spelling = open_model(tiny).load_tokenizer(), spelling_with("'")
    ids = tuple(map(np.array, tokenizer.encode_targets(["cat Kuri'a runs", "Kuri'a katze"])))
    plan = Plan(copying=0, placeholders=0.2, joining=0, splitting=0)
    augment = PoolAugmenter(tokenizer, plan, Spellings(spelling, spelling))
    sources = {
        tokenizer.decode(a.tolist()) for a, _ in augment([ids] * 20, np.random.default_rng(0))
    }
    assert {re.sub(r"\d", "0", source) for source in sources} - {"cat Kuri'a runs"} == {
        "cat ⟦0⟧ runs"
    }
