"""Diffusion-TS's settings and recipes."""

from typing import Any, NamedTuple

from pydantic import PositiveFloat, PositiveInt, field_validator

from ...base import Profile, Shape
from ...diffusion import DiffusionConfig
from ...diffusion.recipes import PUBLISHED, QUICK, nearest_published, standard_budget, training_budget
from ...layers.step_embedding import SMOOTH_FREQUENCIES


class DiffusionTSConfig(DiffusionConfig):
    sampling_steps: PositiveInt | None = 8
    width: PositiveInt = 64
    heads: PositiveInt = 2
    encoder_blocks: PositiveInt = 1
    decoder_blocks: PositiveInt = 2
    expansion: PositiveInt = 2
    """How much wider the hidden layer of each MLP is."""
    season_kernel: PositiveInt = 1
    normalise_season: bool = True
    """Divide the season by the window length, as an inverse Fourier transform does."""
    step_frequencies: tuple[PositiveFloat, PositiveFloat] = SMOOTH_FREQUENCIES
    patience: PositiveInt | None = None
    """Warm up, then halve the rate after this many steps without a clearly lower loss."""
    average_weights: bool = False
    """Sample from an exponential moving average of the weights."""

    @field_validator("season_kernel")
    @classmethod
    def _check_odd(cls, kernel: int) -> int:
        if kernel % 2 == 0:
            raise ValueError("season_kernel must be odd, so that it has a centre.")
        return kernel


class Published(NamedTuple):
    features: int
    encoder_blocks: int
    decoder_blocks: int
    width: int
    diffusion_steps: int
    steps: int
    batch_size: int
    """Twice the authors' figure, as each of their updates averages two batches."""
    patience: int


DATASETS = {
    "etth1": Published(7, 3, 2, 64, 500, 18_000, 256, 4000),
    "energy": Published(28, 4, 3, 96, 1000, 25_000, 128, 5000),
    "fmri": Published(50, 4, 4, 96, 1000, 15_000, 128, 3000),
    "stock": Published(6, 2, 2, 64, 500, 10_000, 128, 2000),
    "sines": Published(5, 1, 2, 64, 500, 12_000, 256, 3000),
    "mujoco": Published(14, 3, 2, 64, 1000, 14_000, 256, 3000),
}


def recipe(profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
    if profile == "quick":
        sizes = {"width": 16, "heads": 1, "decoder_blocks": 1, "sampling_steps": 2}
        return QUICK | training_budget(shape, 200, 32) | sizes
    if profile == "standard":
        return standard_budget(shape, 5400)
    nearest = nearest_published({name: row.features for name, row in DATASETS.items()}, shape, dataset)
    row = DATASETS[nearest]._asdict()
    del row["features"]
    return PUBLISHED | {
        **row,
        "heads": 4,
        "expansion": 4,
        "season_kernel": 1 if shape.features < 32 and shape.length < 64 else 5,
        "normalise_season": False,
        "step_frequencies": (1.0, 1e-4),
        "target": "clean",
        "clip_denoised": True,
        "learning_rate": 8e-4,
        "betas": (0.9, 0.96),
        "clip_norm": 1.0,
        "average_weights": True,
    }
