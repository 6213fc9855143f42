"""Each score beside its plain version: five trials, one thread, nothing cached.

python -m pytest benchmarks -k etth1 --benchmark-columns=mean
"""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from bench.metrics.base import Context, Reference
from bench.metrics.registry import PAPER_METRICS, create

PLAIN = runpy.run_path(str(Path(__file__).with_name("plain.py")))
# Time depends on the shape alone, so random windows stand in for the data.
SHAPES = {
    "etth1": (17_397, 24, 7),
    "energy": (19_712, 24, 28),
    "weather": (52_673, 24, 21),
    "length256": (17_165, 256, 7),
}
STEPS = {"discriminative": 2000, "predictive": 5000, "context_fid": 600}
TRIALS = 5


@pytest.fixture(scope="module", autouse=True)
def warm_single_thread():
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser imports much of PyTorch.
    with threadpool_limits(1):
        yield


def batched(name, real, sets, settings):
    return create(name, **settings).score(Reference.of(real), sets, range(TRIALS), Context())


def plain(name, real, sets, settings):
    settings = settings or {"size": len(real) // 5}
    real, *sets = map(torch.from_numpy, [real, *sets])
    return [[PLAIN[name](real, samples, **settings) for _ in range(TRIALS)] for samples in sets]


@pytest.mark.parametrize("implementation", [batched, plain])
@pytest.mark.parametrize("name", PAPER_METRICS)
@pytest.mark.parametrize(
    ("shape", "set_count"),
    [
        pytest.param("etth1", 8, id="etth1-eight"),
        *(pytest.param(shape, 1, id=f"{shape}-one") for shape in SHAPES),
    ],
)
def test_score(benchmark, pytestconfig, shape, set_count, name, implementation):
    share = pytestconfig.getoption("share")
    windows, length, features = SHAPES[shape]
    size = (1 + set_count, round(share * windows), length, features)
    real, *sets = np.random.default_rng(0).random(size, np.float32)
    settings = {"steps": round(share * STEPS[name])} if name in STEPS else {}
    benchmark.group = f"{name}, {shape}, {set_count} set(s)"
    values = benchmark.pedantic(implementation, (name, real, sets, settings))
    assert np.isfinite(values).all()
