"""The compiled training step against torch's autograd on the plain model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import train_tiny
from torch.testing import assert_close

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.system.threads import Workers
from nmt.training.data.batches import fixed_batches
from nmt.training.plan.settings import Plan
from nmt.training.step.dropout import MaskPool
from nmt.training.step.gradients import Gradients
from nmt.training.step.loss import Sample
from nmt.training.step.native.choice import (
    BF16,
    INT16,
    KERNELS_VARIABLE,
    choose_kernels,
    usable_kernels,
)
from nmt.training.step.optimiser import Optimiser
from nmt.training.step.ranks import Ranks
from nmt.training.step.trainable import WholeModel

if not usable_kernels():
    pytest.skip("not an x86 processor with AVX2", allow_module_level=True)

from nmt.training.step.native import _kernels
from nmt.training.step.native.backpropagation import Backpropagation

EVERY_SET = pytest.mark.parametrize("kernels", usable_kernels())
FP32_SETS = [name for name in usable_kernels() if name not in (BF16, INT16)]
FP32 = FP32_SETS[-1]
PLAN = Plan(label_smoothing=0.1, repeat_margin=1.5)
SMALL = Architecture(50, 2, 2, 32, 64, 2)
SHAPES = [
    SMALL,
    Architecture(37, 1, 2, 18, 21, 3),  # nothing is a whole number of vectors
    Architecture(45, 1, 1, 24, 40, 4, "swish", "halves", source_vocabulary=60, start_vector=True),
]


def random_model(shape):
    model, generator = WholeModel.new(shape, 1), torch.Generator().manual_seed(2)
    for tensor in model.state_dict().values():
        tensor += 0.1 * torch.randn(tensor.shape, generator=generator)
    return model


def batch_of(sources, targets):
    rng = np.random.default_rng(0)
    sides = ([rng.integers(1, 37, n).tolist() for n in lengths] for lengths in (sources, targets))
    return fixed_batches(*sides, end=0, tokens_per_batch=10**6)[0]


def by_autograd(model, batch, dropout=None, sample=None):
    states = model(batch.source, batch.source_mask, batch.target, dropout)[batch.target_mask]
    logits = F.linear(states, model.embeddings.weight, model.output_bias)
    targets = batch.target[batch.target_mask]
    margins = torch.zeros_like(logits)
    for row, place in enumerate(batch.target_mask.nonzero()[:, 1].tolist()):
        margins[row, [*{*targets[row - min(place, 32) : row].tolist()} - {int(targets[row])}]] = 1.5
    logits = logits + margins
    if sample:
        logits, targets = logits[:, sample.pieces] + sample.offsets, sample.targets
    loss = 0.01 * F.cross_entropy(logits, targets, label_smoothing=0.1, reduction="sum")
    return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]


def assert_near(found, expected, kernels):
    # In so small a batch, a rounding that turns one ReLU off shows in every gradient before it.
    tolerance = {BF16: 0.15, INT16: 0.02}.get(kernels, 1e-3)
    for one, other in zip(found, expected, strict=True):
        assert (one - other).norm() <= tolerance * other.norm() + 1e-6


@EVERY_SET
@pytest.mark.parametrize("shape", SHAPES)
def test_gradients_are_those_of_the_plain_model(kernels, shape):
    model, batch = random_model(shape), batch_of([0, 3, 40, 17, 150], [5, 0, 33, 300, 8])
    backpropagation = Backpropagation(model, kernels, PLAN)
    backpropagation(batch_of([200], [90]), 1.0, None, None)  # leaves its workspace dirty
    assert_near(backpropagation(batch, 0.01, None, None), by_autograd(model, batch), kernels)


def test_the_step_in_torch_has_the_same_margin_against_repeats(monkeypatch):
    monkeypatch.setenv(KERNELS_VARIABLE, "torch")
    model, batch = random_model(SMALL), batch_of([3, 9, 4], [50, 0, 47])  # 100 target tokens
    _, found = Gradients(model, PLAN, 1, Ranks(model.device)).compute([batch], 0, Workers(1))
    assert_near(found, by_autograd(model, batch)[1:], "torch")


@EVERY_SET
def test_dropout_and_a_sampled_vocabulary_give_the_plain_gradients(kernels):
    # With no padding, both read the same masks in the same order.
    model, batch = random_model(SMALL), batch_of([7, 7, 7], [9, 9, 9])
    masks, targets = MaskPool(0.3, 10**4, 1, model.device), batch.target.flatten()
    pieces = torch.cat([targets, torch.arange(40, 45)]).unique()
    sample = Sample(pieces, pieces.float() / 50, torch.searchsorted(pieces, targets))
    found = Backpropagation(model, kernels, PLAN)(batch, 0.01, masks.dropout("a"), sample)
    assert_near(found, by_autograd(model, batch, masks.dropout("a"), sample), kernels)


@EVERY_SET
def test_products_of_any_shape_and_layout_match_numpy(kernels):
    rng, sizes = np.random.default_rng(0), [1, 2, 7, 16, 33, 97, 129, 257, 530]

    def random(rows, columns, transposed=False):  # whole numbers, which bf16 holds exactly
        shape = (columns, rows + 3) if transposed else (rows, columns + 3)
        values = rng.integers(-8, 9, shape).astype(np.float32)[:, 1:-2]
        return values.T if transposed else values

    for _ in range(60):
        (rows, depth, columns), flags = rng.choice(sizes, 3), rng.random(3) < 0.5
        left, right = random(rows, depth, flags[0]), random(depth, columns, flags[1])
        whole, bias = random(rows + 1, columns + 1), random(1, columns)[0]
        expected = whole.copy()
        expected[:-1, :-1] = left @ right + (whole[:-1, :-1] if flags[2] else bias)
        again = whole.copy()
        _kernels.multiply(kernels, whole[:-1, :-1], left, right, bias, bool(flags[2]))
        packed = torch.empty(_kernels.pack(kernels, None, right), dtype=torch.uint8).numpy()
        _kernels.pack(kernels, packed, right)
        _kernels.multiply(kernels, again[:-1, :-1], left, 0 * right, bias, bool(flags[2]), packed)
        assert np.array_equal(again, whole)
        # int16 is out by about a part in 5,000 of a typical sum, which is 24 times its root depth.
        assert np.abs(whole - expected).max() <= (0.05 * depth**0.5 if kernels == INT16 else 0)


@EVERY_SET
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_each_row_and_column_keeps_its_precision_whatever_the_others_hold(kernels, orders):
    rng, depth = np.random.default_rng(0), 600
    lines = rng.standard_normal((12, depth)) * 10.0 ** np.arange(-14, 10, 2)[:, None]
    # The largest sum that there can be, the largest single number, nothing, and a diverged run.
    lines[5], lines[6, 1:], lines[7], lines[8, 300], lines[9, 599] = -3, 0, 0, np.nan, np.inf
    left, right = (
        np.array(x, np.float32, order=o) for x, o in zip((lines, lines.T), orders, strict=True)
    )
    product, finite = ones(12, 12), np.isfinite(lines).all(1)
    _kernels.multiply(kernels, product, left, right, None, False)
    assert np.array_equal(np.isfinite(product), np.outer(finite, finite))
    lengths = np.linalg.norm(lines[finite], axis=1)
    error = np.abs(product[finite][:, finite] - lines[finite] @ lines[finite].T)
    assert (error <= (1e-2 if kernels == BF16 else 3e-4) * np.outer(lengths, lengths)).all()


@pytest.mark.parametrize("kernels", FP32_SETS)
def test_the_optimiser_moves_weights_as_it_does_in_torch(kernels, monkeypatch):
    models = []
    for name in kernels, "torch":
        monkeypatch.setenv(KERNELS_VARIABLE, name)
        models.append(model := random_model(SHAPES[1]))
        optimiser, generator = (
            Optimiser(model, Plan(weight_decay=0.1)),
            torch.Generator().manual_seed(0),
        )
        for step in range(4):
            gradients = [torch.randn(p.shape, generator=generator) for p in model.parameters()]
            gradients[3][0] = torch.nan if step == 2 else 1
            optimiser.step(gradients, 0.02, torch.tensor(True), Workers(1))
    assert_close(*(model.state_dict() for model in models), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kernels", [*FP32_SETS, "torch"])
@pytest.mark.parametrize("shape", [(8, 100), (150, 107)])
def test_muon_takes_the_same_step_at_any_size_of_gradient(kernels, shape, monkeypatch):
    monkeypatch.setenv(KERNELS_VARIABLE, kernels)
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    gradient += 3 * gradient[:, :1] @ gradient[:1]

    def step_at(size):
        layer = torch.nn.Linear(*reversed(shape))
        torch.nn.init.zeros_(layer.weight)
        gradients = [gradient * size, torch.zeros(shape[0])]
        Optimiser(layer, Plan()).step(gradients, 1.0, torch.tensor(True), Workers(1))
        return layer.weight.detach()

    usual = step_at(1.0)
    for size in 1e-11, 1e-10, 1e-9, 1e-5, 1e10, 1e15:
        assert (step_at(size) - usual).norm() < 0.01 * usual.norm()
    for size in 0, 1e-42, 1e-30, 1e-20, 1e-15, 1e-14, 1e-13, 1e-12, 1e20, 1e36:  # less, or none
        assert step_at(size).norm() < 1.1 * usual.norm()


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_weights_that_the_last_update_ruins_end_in_a_clear_error(
    files, tmp_path, monkeypatch, value
):
    def ruin(optimiser, *_):
        list(optimiser.parameters.values())[-1].data.fill_(value)
        return torch.tensor(True)

    monkeypatch.setattr(Optimiser, "step", ruin)
    with pytest.raises(NmtError, match="overflowed"):
        train_tiny(files, tmp_path / "model", steps=1)


def test_torch_keeps_what_the_kernels_cannot_do(monkeypatch):
    cpu = torch.device("cpu")
    assert choose_kernels(SMALL, cpu, "fp32") in FP32_SETS
    assert choose_kernels(replace(SMALL, activation="gelu"), cpu, "auto") is None
    assert choose_kernels(SMALL, torch.device("cuda"), "auto") is None
    monkeypatch.setenv(KERNELS_VARIABLE, "avx2")
    assert choose_kernels(SMALL, cpu, "bf16") is None


def ones(*shape):
    return np.ones(shape, np.float32)


def attend(starts, heads=1):
    layout = np.array(starts), np.array([0, 1, 4]), heads, False
    _kernels.attend(FP32, ones(4, 6), (ones(4, 6),) * 3, layout)


@pytest.mark.parametrize(
    "call",
    [
        lambda: _kernels.multiply(FP32, ones(2, 3), ones(2, 4), ones(5, 3), None, False),
        lambda: _kernels.multiply(FP32, ones(2, 3), ones(2, 4), ones(4, 3), ones(2), False),
        lambda: _kernels.multiply(FP32, ones(3, 2).T, ones(2, 4), ones(4, 3), None, False),
        lambda: _kernels.multiply(FP32, ones(2, 3), ones(2, 8)[:, ::2], ones(4, 3), None, False),
        lambda: _kernels.multiply(FP32, ones(2, 3), ones(2, 4), ones(4, 3), None, False, ones(64)),
        lambda: _kernels.pack(FP32, ones(64), ones(4, 3)),
        lambda: _kernels.pack("no such set", ones(64), ones(4, 3)),
        lambda: _kernels.sum_rows("no such set", ones(3), ones(2, 3)),
        lambda: _kernels.sum_rows(FP32, ones(3), np.ones((2, 3))),
        lambda: _kernels.sum_rows(FP32, ones(3), ones(0, 3)),
        lambda: _kernels.cross_entropy(FP32, ones(2, 3), np.array([0, 3]), 0.1, 1.0),
        lambda: attend([0, 2, 5]),
        lambda: attend([0, 9, 4]),
        lambda: attend([0, 4]),
        lambda: attend([0, 2, 4], heads=4),
    ],
)
def test_wrong_arguments_are_refused_before_any_memory_is_touched(call):
    with pytest.raises(ValueError, match=r"must|match|cannot|range|needs"):
        call()
