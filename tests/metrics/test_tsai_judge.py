import sys

import numpy as np
import pytest
import torch

from bench.metrics.base import Context, Reference
from bench.metrics.registry import create


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tsai", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[tsai\]"'):
        create("detection", judge="ResNet")
    assert create("detection", judge="Convolutions").judge == "convolutions"


@pytest.mark.tsai
@pytest.mark.parametrize("judge", ["InceptionTime", "rescnn"])
def test_a_tsai_judge_catches_noise_and_passes_new_real_windows(waves, judge):
    real, new = waves(600, 16), waves(600, 16, seed=1)
    noisy = new + 0.15 * np.random.default_rng(0).standard_normal(new.shape, np.float32)
    metric = create("detection", judge=judge, steps=60)
    passed, caught = metric.score(Reference.of(real), [new, noisy], [0], Context())[:, 0]
    assert passed < 0.1 and caught > 0.3


@pytest.mark.tsai
def test_a_tsai_judge_repeats_itself_and_leaves_the_global_seed_alone(waves):
    metric = create("detection", judge="fcn", steps=5)
    assert metric.judge == "FCN"
    before = torch.get_rng_state()
    values = metric.score(Reference.of(waves(300)), [0.9 * waves(300, seed=1)] * 2, [0], Context())
    assert values[0] == values[1]
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.tsai
@pytest.mark.parametrize(
    "name, message",
    [("InceptoinTime", "not in tsai.*are InceptionTime"), ("InceptionBlock", "not a classification network")],
)
def test_a_wrong_name_is_refused_with_the_nearest_right_ones(name, message):
    with pytest.raises(ValueError, match=message):
        create("detection", judge=name)
