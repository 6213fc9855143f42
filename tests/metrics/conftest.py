import runpy
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def plain(pytestconfig):
    """The plain PyTorch scores that the benchmarks use as their baseline."""
    return SimpleNamespace(**runpy.run_path(str(pytestconfig.rootpath / "benchmarks" / "plain.py")))


@pytest.fixture(scope="session")
def waves():
    """Makes independent windows of noisy sines whose features follow each other, within [0, 1]."""

    def make(count, length=8, features=3, seed=0):
        rng = np.random.default_rng(seed)
        phase = rng.uniform(0, 2 * np.pi, (count, 1, 1)) + 0.3 * np.arange(features)
        signal = 0.5 + 0.4 * np.sin(phase + 0.4 * np.arange(length)[:, None])
        return (signal + rng.uniform(-0.05, 0.05, signal.shape)).astype(np.float32)

    return make
