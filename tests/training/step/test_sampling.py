import pytest
import torch

from nmt.store.config import read_config
from nmt.training.run.folder import RunFolder
from nmt.training.step.loss import OutputSampler


def test_a_sample_holds_the_targets_and_estimates_the_softmax_sum_without_bias(tiny):
    config = read_config(tiny)
    size = config.architecture.vocabulary
    sampler = OutputSampler(RunFolder(tiny).read_mixture(config).target_counts(size), share=0.3)
    targets, logits = torch.tensor([7, 300, 7, 0]), torch.linspace(-2, 2, size)
    samples = [sampler.draw(targets, str(seed)) for seed in range(300)]
    for sample in samples:
        assert torch.equal(sample.pieces[sample.targets], targets)
        assert not sample.offsets[sample.targets].any()
    assert sum(len(s.pieces) for s in samples) / 300 == pytest.approx(0.3 * size, rel=0.05)
    estimate = sum((logits[s.pieces] + s.offsets).exp().sum() for s in samples) / 300
    assert float(estimate / logits.exp().sum()) == pytest.approx(1, abs=0.03)
    assert torch.equal(sampler.draw(targets, "0").pieces, samples[0].pieces)
