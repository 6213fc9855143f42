"""How well a strong classifier tells samples from real windows, on stretches of time it has not seen.

A classifier two-sample test: Lopez-Paz and Oquab, "Revisiting Classifier Two-Sample Tests" (ICLR 2017).
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt, field_validator

from . import convolutions
from .base import Context, Metric, Reference
from .blocks import number_blocks, split_blocks
from .neighbours import TABLE_CELLS, chunks, pick, principal_axes, squared_distances
from .seeding import generator

DEFAULT_JUDGE = "convolutions"
FEWEST_BLOCKS = 6
FEWEST_WINDOWS = 10
"""Per class and side; below this an accuracy says nothing."""

Sides = tuple[np.ndarray, np.ndarray]


class Detection(Metric):
    """The distance of balanced accuracy from 0.5, in [0, 0.5]; lower is better."""

    judge: str = DEFAULT_JUDGE
    """`convolutions`, or the name of a tsai classifier."""
    windows: int = Field(2000, ge=2 * FEWEST_WINDOWS)
    """Training windows per class. Half as many are tested."""
    kernels: int = Field(256, ge=4)
    """For the default judge."""
    steps: PositiveInt = 300
    """For a tsai judge."""

    quick: ClassVar[dict[str, Any]] = {"windows": 500, "kernels": 96, "steps": 30}

    @field_validator("judge")
    @classmethod
    def _known_judge(cls, name: str) -> str:
        if name.lower() == DEFAULT_JUDGE:
            return DEFAULT_JUDGE
        from . import tsai_judge

        return tsai_judge.find(name)

    def score(
        self, reference: Reference, sets: Sequence[np.ndarray], trials: Sequence[int], context: Context
    ) -> np.ndarray:
        values = np.empty((len(sets), len(trials)))
        for row, samples in enumerate(sets):
            rng = generator(context.seed, 0, "detection pool")
            pool = samples[pick(len(samples), 3 * self.windows, rng)]
            homes = _nearest_real(reference.test, pool, rng)
            values[row] = [self._trial(reference, pool, homes, trial, context) for trial in trials]
        return values

    def _trial(
        self, reference: Reference, samples: np.ndarray, homes: np.ndarray, trial: int, context: Context
    ) -> float:
        rng = generator(context.seed, trial, "detection")
        real_sides = _split_real(reference.test_positions, samples.shape[1], rng)
        sample_sides = _split_samples(real_sides, homes, rng)
        (real_train, real_test), (fake_train, fake_test) = (
            [rng.permutation(np.flatnonzero(side)) for side in sides] for sides in (real_sides, sample_sides)
        )
        count = min(self.windows, len(real_train), len(fake_train))
        real_test, fake_test = real_test[: self.windows // 2], fake_test[: self.windows // 2]
        if min(count, len(real_test), len(fake_test)) < FEWEST_WINDOWS:
            return np.nan
        train = np.concatenate([reference.test[real_train[:count]], samples[fake_train[:count]]])
        test = np.concatenate([reference.test[real_test], samples[fake_test]])
        called_real = self._classify(train, np.arange(2 * count) < count, test, rng, context.device)
        return abs(called_real[: len(real_test)].mean() - called_real[len(real_test) :].mean()) / 2

    def _classify(
        self, train: np.ndarray, is_real: np.ndarray, test: np.ndarray, rng: np.random.Generator, device: str
    ) -> np.ndarray:
        if self.judge == DEFAULT_JUDGE:
            return convolutions.classify(train, is_real, test, self.kernels, rng)
        from . import tsai_judge

        return tsai_judge.classify(self.judge, train, is_real, test, self.steps, rng, device)


def _split_real(positions: np.ndarray, length: int, rng: np.random.Generator) -> Sides:
    """Blocks are ten window lengths, like the holdout protocol's, or down to two where data is scarce."""
    spans = [lengths * length for lengths in range(10, 1, -1)]
    enough = (span for span in spans if number_blocks(positions, length, span)[-1] + 1 >= FEWEST_BLOCKS)
    return split_blocks(positions, length, next(enough, spans[-1]), 3, rng)


def _split_samples(real_sides: Sides, homes: np.ndarray, rng: np.random.Generator) -> Sides:
    """Each sample goes where its nearest real window went.

    Otherwise the judge would meet copies of its real test windows labelled as samples, and be wrong about
    them far more often than chance. Samples that crowd into one side follow no time, and split at random.
    """
    train, test = (side[homes] for side in real_sides)
    shares = zip((train, test), real_sides, strict=True)
    if all(own.sum() >= max(FEWEST_WINDOWS, len(homes) * real.mean() / 4) for own, real in shares):
        return train, test
    test = rng.permutation(len(homes)) % 3 == 0
    return ~test, test


def _nearest_real(real: np.ndarray, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each sample, the index of the nearest real window along the 32 main axes."""
    project = principal_axes(real, 32, rng)
    pool, queries = project(real), project(samples)
    parts = chunks(len(queries), TABLE_CELLS // len(pool))
    return np.concatenate([squared_distances(queries[part], pool).argmin(1) for part in parts])
