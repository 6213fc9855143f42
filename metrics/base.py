"""The contract that every metric keeps."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict


class Pool(NamedTuple):
    """Windows that may be too many to hold: anything indexed like an array, and a hash of its values."""

    windows: Any
    positions: np.ndarray
    fingerprint: str = ""


@dataclass(frozen=True, eq=False)
class Reference:
    """The real side of a comparison.

    Windows are float32 (windows, length, features), on the scale where the training data spans [0, 1].
    Positions are each window's first row, ascending: two windows overlap when theirs differ by less than
    the length. Under the `paper` protocol `test` is `train`.
    """

    train: np.ndarray
    test: np.ndarray
    train_positions: np.ndarray
    test_positions: np.ndarray
    whole_train: Pool | None = None
    """Every training window, where `train` is only a subset of them."""

    @property
    def seen(self) -> Pool:
        """All that a generator could have learned by heart."""
        return self.whole_train or Pool(self.train, self.train_positions)

    @classmethod
    def of(cls, windows: np.ndarray) -> "Reference":
        """A bare array serves both sides, and its order stands for time."""
        positions = np.arange(len(windows))
        return cls(windows, windows, positions, positions)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the windows and their positions."""
        digest = hashlib.sha256(self.seen.fingerprint.encode())
        for array in (self.train, self.test, self.train_positions, self.test_positions):
            digest.update(f"{array.shape}{array.dtype}".encode())
            # In pieces, because windows may be a strided view many times larger than the series behind it.
            for start in range(0, len(array), 1024):
                digest.update(array[start : start + 1024].tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Context:
    """Where a metric computes, and where it keeps what it prepared from the real data."""

    seed: int = 0
    device: str = "cpu"
    cache: Path | None = None


class Metric(BaseModel, ABC):
    """A score. The fields are its settings, which `--set METRIC.KEY=VALUE` changes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: ClassVar[int] = 1
    """Raised whenever the numbers change, so that stored ones are computed again."""
    quick: ClassVar[dict[str, Any]] = {}
    """The shortened settings of the `quick` profile."""
    batches_sets: ClassVar[bool] = False
    """Whether several sets in one call cost less than a call for each."""
    slow_to_prepare: ClassVar[bool] = False
    """Whether idle workers should help to fill the cache, which scoring no sets at all does."""

    @abstractmethod
    def score(
        self, reference: Reference, sets: Sequence[np.ndarray], trials: Sequence[int], context: Context
    ) -> np.ndarray:
        """Score sample sets, each (any count, length, features): float64 (sets, trials).

        A value depends on the set, the seed and the trial's number alone, never on what else is in the
        call. NaN means that the score does not apply to such data.
        """


class SetBySet(Metric):
    """A metric that shares no work between sets or trials."""

    def score(
        self, reference: Reference, sets: Sequence[np.ndarray], trials: Sequence[int], context: Context
    ) -> np.ndarray:
        values = [[self.trial(reference, samples, context.seed, n) for n in trials] for samples in sets]
        return np.reshape(values, (len(sets), len(trials)))

    @abstractmethod
    def trial(self, reference: Reference, samples: np.ndarray, seed: int, trial: int) -> float: ...
