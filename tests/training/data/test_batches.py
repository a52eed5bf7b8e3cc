import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import toy_pairs

from nmt.tokenization.joint import learn_vocabulary
from nmt.tokenization.tokenizer import PLACEHOLDERS
from nmt.training.data.augmentation import PairAugmenter
from nmt.training.data.batches import Batches, Position, group_by_length
from nmt.training.data.dataset import Dataset, write_dataset
from nmt.training.data.mixture import Mixture, Part
from nmt.training.data.splitting import PieceSplitter
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import read_state

PAIRS = toy_pairs(250)
UNVARIED = {"copying": 0, "placeholders": 0, "joining": 0, "splitting": 0}


@pytest.fixture(params=[False, True], ids=["by length", "mixed"])
def batches(tiny, tmp_path, monkeypatch, request):
    monkeypatch.setattr("nmt.training.data.batches.POOL", 100)
    tokenizer = learn_vocabulary([side for pair in PAIRS for side in pair], 400)
    write_dataset(tmp_path / "a", [("red " * 9, "rot"), *PAIRS], tokenizer, max_length=8)
    plan = replace(read_state(RunFolder(tiny).state).plan, micro_batches=2, **UNVARIED)

    def make(position=None, **changes):
        made = Batches(
            Mixture([Part(Dataset(tmp_path / "a", tokenizer.size), tokenizer)]),
            replace(plan, **changes),
            1,
            position or Position(),
            pads=not request.param,
        )
        made.tokenizer = tokenizer
        return made

    return make


def one_epoch(batches):
    end, pairs = batches.epochs + 1, []
    while batches.epochs < end:
        for batch in batches.take():
            sides = []
            for tokens, mask in (
                (batch.source, batch.source_mask),
                (batch.target, batch.target_mask),
            ):
                rows = [row[real].tolist() for row, real in zip(tokens, mask, strict=True)]
                assert all(row.index(batches.tokenizer.end) == len(row) - 1 for row in rows)
                sides.append(map(batches.tokenizer.decode, rows))
            pairs += zip(*sides, strict=True)
    return pairs


def test_each_epoch_has_every_pair_once_in_a_new_order(batches):
    supply = batches()
    first, second = one_epoch(supply), one_epoch(supply)
    assert sorted(first) == sorted(second) == sorted(PAIRS)
    assert first != second


def test_a_position_alone_decides_what_comes_next(batches):
    varied = {"copying": 0.2, "placeholders": 0.2, "joining": 0.2}
    supply = batches(**varied)
    for _ in range(30):
        resumed = batches(replace(supply.position), **varied)
        for one, other in zip(resumed.take(), supply.take(), strict=True):
            assert torch.equal(one.source, other.source)
            assert torch.equal(one.target, other.target)


def test_split_pieces_spell_the_same_text_in_more_tokens(batches):
    assert sorted(one_epoch(batches(splitting=0.5))) == sorted(PAIRS)
    tokenizer = batches().tokenizer.with_tags(["de"]).into("de")
    texts = ["red ⟦0⟧ 好 green", "", "katze grün"]
    splitter = PieceSplitter(
        tokenizer.pieces, [*tokenizer.banned, *tokenizer.placeholders.values()]
    )
    before = [np.array(ids) for ids in tokenizer.encode_sources(texts)]
    after = splitter(before, 1.0, np.random.default_rng(0))
    assert [tokenizer.decode(ids.tolist()) for ids in after] == texts
    assert [len(new) > len(old) for new, old in zip(after, before, strict=True)] == [
        True,
        False,
        True,
    ]
    assert {ids[0] for ids in after} == {*tokenizer.prefix}


def test_joined_pairs_stay_aligned(batches):
    joined = one_epoch(batches(joining=0.5))
    assert len(joined) < 0.7 * len(PAIRS)
    translations = dict(PAIRS)

    def explained(source, target):
        starts = (
            line
            for line in translations
            if f"{source} ".startswith(f"{line} ") and target.startswith(translations[line])
        )
        return not source + target or any(
            explained(source[len(s) + 1 :], target[len(translations[s]) + 1 :]) for s in starts
        )

    assert all(explained(*pair) for pair in joined)
    assert sum(len(source.split()) for source, _ in joined) == sum(len(s.split()) for s, _ in PAIRS)


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1), st.integers(1, 300))
def test_groups_hold_every_pair_and_fit_their_room(lengths, room):
    sources, targets = np.array(lengths).T
    groups = group_by_length(sources, targets, room)
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    assert all(
        len(g) == 1 or len(g) * (sources[g].max() + targets[g].max()) <= 2 * room for g in groups
    )


def test_groups_waste_little_on_padding():
    rng = np.random.default_rng(0)
    sources = rng.integers(5, 40, 30_000)
    targets = sources + rng.integers(-4, 5, 30_000)
    padded = sum(
        len(g) * (sources[g].max() + targets[g].max())
        for g in group_by_length(sources, targets, 512)
    )
    assert padded < 1.02 * (sources.sum() + targets.sum())


NAMED = [
    ("Anna has 12 cats.", "Katzen hat Anna 12."),
    ("It rains.", "Es regnet."),
    ("Go!", "走！"),
    ("?", "…"),
]


@pytest.mark.parametrize("seed", range(10))
def test_an_edit_adds_the_same_text_to_both_sides(seed):
    editor = PairAugmenter(NAMED, PLACEHOLDERS, seed)
    for pair in NAMED:
        for edited in editor.add_made_up_names(pair), editor.add_placeholders(pair):
            before, after = (
                [Counter(re.findall(r"⟦\d⟧|\w+", side)) for side in p] for p in (pair, edited)
            )
            assert after[0] - before[0] == after[1] - before[1] != Counter()
            assert before[0] - after[0] == before[1] - after[1]


def test_a_placeholder_takes_the_place_of_a_shared_name():
    edits = {
        PairAugmenter([], PLACEHOLDERS, seed).add_placeholders(("I see Tom.", "Tom sehe ich."))
        for seed in range(99)
    }
    assert ("I see ⟦3⟧.", "⟦3⟧ sehe ich.") in edits


def test_names_are_not_copied_into_another_script():
    editor = PairAugmenter([("Анна видит кошку", "Anna sees the cat")], PLACEHOLDERS, 0)
    assert all(editor.add_made_up_names(("да", "yes"))[1].isascii() for _ in range(30))
