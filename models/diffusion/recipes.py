"""What the recipes of the diffusion models have in common."""

from typing import Any

from ..base import Shape

PUBLISHED: dict[str, Any] = {
    "optimizer": "adam",
    "betas": (0.9, 0.999),
    "rate_schedule": "constant",
    "scaling": "signed",
    "precision": "float32",
    "gaussian_start": False,
    "sampler": "ancestral",
    "sampling_steps": None,
}
QUICK: dict[str, Any] = {"block_size": 128, "learning_rate": 1e-2}

MAX_EPOCHS = 150
FEWEST_STEPS = 200


def training_budget(shape: Shape, steps: int, batch_size: int) -> dict[str, int]:
    """Carry a budget for 24 steps by 7 features over to any shape, at about the same cost."""

    def cost(length: int, features: int) -> float:
        return length * (1 + length / 300 + features / 100 + (features / 400) ** 2)

    batch = min(batch_size, max(8, batch_size * 24 // shape.length))
    affordable = steps * batch_size * cost(24, 7) / (batch * cost(shape.length, shape.features))
    return {"steps": limit_epochs(shape, min(steps, round(affordable)), batch), "batch_size": batch}


def standard_budget(shape: Shape, steps: int) -> dict[str, int]:
    """Training, then the calibration of the marginals, which costs about a twentieth as much."""
    calibration_windows = min(8000, max(2000, 8000 * 24 // shape.length))
    return training_budget(shape, steps, 64) | {"calibration_windows": calibration_windows}


def limit_epochs(shape: Shape, steps: int, batch_size: int) -> int:
    """Stop sooner on few windows, which a network would otherwise learn by heart."""
    return max(1, min(steps, max(FEWEST_STEPS, MAX_EPOCHS * shape.windows // batch_size)))


def nearest_published(features_of: dict[str, int], shape: Shape, dataset: str | None) -> str:
    """The dataset itself if a recipe was published for it, else the one closest in its number of features."""
    if dataset in features_of:
        return dataset
    return min(features_of, key=lambda name: abs(features_of[name] - shape.features))
