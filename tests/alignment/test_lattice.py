from collections import Counter
from itertools import combinations, groupby, pairwise

import numpy as np
import pytest

from nmt.alignment.landmarks import Landmarks, band_around, heaviest_chain
from nmt.alignment.lattice import LENGTHEN_PASSAGE, OPEN_PASSAGE, Band, weigh_beads

SHAPES = [(1, 1), (1, 2), (2, 1), (2, 2)]


def paths(nodes, end):
    """Yield every path to a node, as steps of (shape, the node where the step ends)."""
    if end == (0, 0):
        yield []
    for shape in (*SHAPES, (1, 0), (0, 1)):
        start = end[0] - shape[0], end[1] - shape[1]
        if start in nodes:
            yield from ([*path, (shape, end)] for path in paths(nodes, start))


def odds_of_omitting(side, ends, omissions):
    """Sum over the ways to cut a run of omissions into single sentences and passages."""
    singly = [np.exp(omissions[side][end[side] - 1]) for end in ends]
    as_passage = [np.exp(OPEN_PASSAGE + LENGTHEN_PASSAGE * n) for n in range(len(ends) + 1)]
    if side == 1:  # a run of targets is all of one kind
        return np.prod(singly) + as_passage[-1]
    odds = [1.0]
    for stop in range(1, len(ends) + 1):
        passages = sum(odds[start] * as_passage[stop - start] for start in range(stop))
        odds.append(odds[-1] * singly[stop - 1] + passages)
    return odds[-1]


@pytest.mark.parametrize("omission", [-1, -9])
def test_probabilities_equal_those_from_listing_every_path(omission):
    draw = np.random.default_rng(0)
    band = Band(0, np.array([0, 0, 1, 1, 2]), np.array([3, 4, 5, 6, 6]))
    nodes = {node: index for index, node in enumerate(zip(band.rows, band.columns, strict=True))}
    scores = draw.normal(omission, 1, (len(band), len(SHAPES))).astype(np.float32)
    omissions = draw.normal(omission, 1, 4), draw.normal(omission, 1, 5)
    total, through = 0, Counter()
    for path in paths(nodes, (4, 5)):
        odds = 1.0
        for shape, steps in groupby(path, lambda step: step[0]):
            ends = [end for _, end in steps]
            if shape in SHAPES:
                odds *= np.exp(sum(float(scores[nodes[end], SHAPES.index(shape)]) for end in ends))
            else:
                odds *= odds_of_omitting(shape.index(1), ends, omissions)
        total += odds
        through.update({step: odds for step in path if step[0] in SHAPES})
    beads, log_odds = weigh_beads(band, SHAPES, scores, omissions)
    steps = zip(map(tuple, beads.sizes.T), map(tuple, beads.stops.T), strict=True)
    found = dict(zip(steps, beads.probabilities, strict=True))
    assert log_odds == pytest.approx(np.log(total))
    assert found.keys() >= {step for step, odds in through.items() if odds > 0.01 * total}
    assert found == pytest.approx({step: through[step] / total for step in found}, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_no_chain_is_heavier_than_the_one_found(seed):
    draw = np.random.default_rng(seed)
    sources, targets = np.divmod(draw.choice(36, 11, replace=False), 6)
    weights = draw.random(11)
    points = sorted(zip(sources, targets, weights, strict=True))
    best = max(
        sum(weight for *_, weight in chain)
        for size in range(1, 7)
        for chain in combinations(points, size)
        if all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(chain))
    )
    assert heaviest_chain(Landmarks(sources, targets, weights)).weights.sum() == pytest.approx(best)


@pytest.mark.parametrize("marks", [0, 5000])
def test_a_band_is_connected_and_of_linear_size_across_a_missing_chapter(marks):
    rows = np.arange(marks)
    chain = Landmarks(rows, rows + 3000 * (rows > 2500), np.ones(marks))
    band = band_around(chain, range(5000), range(8000), 20)
    assert (band.sources, band.targets) == (range(5000), range(8000))
    assert (band.low[1:] < band.high[:-1]).all()
    assert ((band.low[rows] <= chain.targets) & (chain.targets < band.high[rows])).all()
    assert len(band) < 25 * (5000 + 8000)
