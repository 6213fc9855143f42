"""What the figures need from one model's samples, computed once and cached."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from ..escape import fingerprint
from ..folder import write_atomically

VERSION = 1
DENSITY_WINDOWS = 3000
POINTS = 1500
QUICK_POINTS = 200
PERPLEXITY = 40
ITERATIONS = 300
BINS = 256
EXAMPLES = 6
EXAMPLE_FEATURES = 4


@dataclass(frozen=True)
class SampleView:
    """Real and generated windows of one dataset, each loaded on demand as (n, length, features), unit scale.

    A model's key changes whenever its samples or the real data do.
    """

    dataset: str
    length: int
    profile: str
    protocol: str
    features: tuple[str, ...]
    real: Callable[[], np.ndarray]
    samples: Mapping[str, Callable[[], np.ndarray]]
    keys: Mapping[str, str]


class Projection(NamedTuple):
    """Along the first axis, real comes first and generated second."""

    tsne: np.ndarray
    """(2, points, 2)"""
    pca: np.ndarray
    """(2, points, 2), on the real windows' two leading components."""
    grid: np.ndarray
    """(BINS,), from the real windows alone."""
    density: np.ndarray
    """(2, BINS)"""
    counts: np.ndarray
    """(2,): the windows behind each density."""
    examples: np.ndarray
    """(2, windows, length, features shown)"""


def embed(view: SampleView, model: str, cache: Path | None) -> None:
    """Compute and cache one model's projection, so that a later report need not."""
    project(view, model, cache)


def project(view: SampleView, model: str, cache: Path | None) -> Projection:
    points = QUICK_POINTS if view.profile.startswith("quick") else POINTS
    path = cache and Path(cache) / f"{fingerprint(VERSION, points, view.keys[model])}.npz"
    if path:
        try:
            with path.open("rb") as file, np.load(file) as stored:
                return Projection(*(stored[name] for name in Projection._fields))
        except (OSError, ValueError, EOFError, KeyError, BadZipFile):
            pass  # Absent or damaged: compute it again.
    real, generated = view.real(), view.samples[model]()
    if real.ndim != 3 or generated.shape[1:] != real.shape[1:] or not (real.size and generated.size):
        raise ValueError(
            f"Cannot plot {model} on {view.dataset}: its samples have shape {generated.shape} and the real "
            f"windows {real.shape}. Both must be (windows, length, features), with the last two alike."
        )
    projection = _compute(_draw(real, seed=0), _draw(generated, seed=1), points)
    if path:
        buffer = io.BytesIO()
        np.savez(buffer, **projection._asdict())
        write_atomically(path, buffer.getvalue())
    return projection


def shown_features(count: int) -> list[int]:
    """Evenly spaced, from the first to the last."""
    return np.linspace(0, count - 1, min(count, EXAMPLE_FEATURES)).round().astype(int).tolist()


def _draw(windows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Feature means (windows, length) of a random subset, and a few of its windows as they are."""
    chosen = np.random.default_rng(seed).choice(
        len(windows), min(len(windows), DENSITY_WINDOWS), replace=False
    )
    means = np.array([windows[index].mean(axis=1, dtype=np.float64) for index in chosen])
    if not np.isfinite(means).all():
        raise ValueError("Cannot plot windows that hold NaN or infinity. Leave that model out of the view.")
    return means, windows[chosen[:EXAMPLES]][:, :, shown_features(windows.shape[2])]


def _compute(
    real: tuple[np.ndarray, np.ndarray], generated: tuple[np.ndarray, np.ndarray], points: int
) -> Projection:
    means, examples = zip(real, generated, strict=True)
    points = min(points, *map(len, means))
    both = np.stack([side[:points] for side in means])
    low, high = means[0].min(), means[0].max()
    margin = 0.15 * (high - low) or 0.5
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    return Projection(
        tsne=_tsne(both.reshape(2 * points, -1)).reshape(2, points, 2),
        pca=_principal(both, basis=means[0]),
        grid=(edges[1:] + edges[:-1]) / 2,
        density=np.stack([_density(side.ravel(), edges) for side in means]),
        counts=np.array([len(side) for side in means]),
        examples=np.stack([side[:points] for side in examples]),
    )


def _principal(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(..., length) to (..., 2), along the two leading components of `basis`."""
    centre = basis.mean(axis=0)
    leading = np.linalg.svd(basis - centre, full_matrices=False).Vh[:2]
    return (values - centre) @ np.pad(leading, ((0, 2 - len(leading)), (0, 0))).T


def _tsne(values: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    # Samples of any size must fit float32, and scikit-learn's own start divides by zero on constant ones.
    values = values / (np.abs(values).max() or 1)
    start = _principal(values, basis=values)
    start = 1e-4 * (start / (start.std() or 1) + np.random.default_rng(0).normal(0, 0.01, start.shape))
    perplexity = min(PERPLEXITY, (len(values) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=ITERATIONS, init=start, angle=0.8, random_state=0)
    return tsne.fit_transform(np.pad(values, ((0, 0), (0, 1))))  # The padding admits windows of one step.


def _density(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A binned Gaussian kernel estimate with Scott's bandwidth. Mass beyond the edges is lost, not moved."""
    from scipy.ndimage import gaussian_filter1d

    step = edges[1] - edges[0]
    heights = np.histogram(values, edges)[0] / (len(values) * step)
    bandwidth = np.clip(values.std() * len(values) ** -0.2 / step, 1, BINS)
    return gaussian_filter1d(heights, bandwidth, mode="constant")
