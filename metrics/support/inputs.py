"""What the paper's scores require of the windows they compare."""

from collections.abc import Sequence

import numpy as np

MIN_WINDOWS = 10
MIN_LENGTH = 2
MAX_MAGNITUDE = 1e12
"""Beyond this the networks' squared gradients overflow float32."""


def scored_samples(real: np.ndarray, sets: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The first `len(real)` windows of each set, after checking both sides."""
    _check(real, "the real data")
    used = [samples[: len(real)] for samples in sets]
    for number, samples in enumerate(used, start=1):
        if samples.shape[1:] != real.shape[1:]:
            raise ValueError(
                f"sample set {number} has shape {samples.shape}, but the real windows have {real.shape}; "
                "give both as (windows, length, features) with the same length and features"
            )
        _check(samples, f"sample set {number}")
    return used


def _check(windows: np.ndarray, name: str) -> None:
    if windows.ndim != 3 or len(windows) < MIN_WINDOWS or windows.shape[1] < MIN_LENGTH:
        raise ValueError(
            f"{name} has shape {windows.shape}; scoring needs (windows, length, features) with at least "
            f"{MIN_WINDOWS} windows of at least {MIN_LENGTH} steps"
        )
    if not -MAX_MAGNITUDE <= windows.min() <= windows.max() <= MAX_MAGNITUDE:
        raise ValueError(
            f"{name} holds values that are NaN, infinite or beyond ±{MAX_MAGNITUDE:g}; "
            "scoring needs finite values on the real data's [0, 1] scale"
        )
