"""The rule by which the GANs and VAEs keep the cost of a fit about level across shapes of data."""

from ..base import Profile, Shape

TUNED_LENGTH = 24
TUNED_FEATURES = 7


def level_budget(shape: Shape, steps: int, batch_size: int, feature_cost: float) -> dict[str, int]:
    """Shrink a budget set for 24 x 7 windows. Each further feature adds `feature_cost` of a step's cost.

    Longer windows cost both steps and batch size; the steps give way more, since part of a step's cost
    does not fall with the batch.
    """
    longer = max(1.0, shape.length / TUNED_LENGTH)
    wider = 1 + feature_cost * max(0, shape.features - TUNED_FEATURES)
    return {
        "steps": max(20, round(steps / wider / longer**0.75)),
        "batch_size": 8 * max(2, round(batch_size / longer**0.33 / 8)),
    }


def calibration_windows(profile: Profile, shape: Shape) -> int:
    """As many as take a small share of the fit to draw."""
    return round((4000 if profile == "quick" else 40_000) / max(1.0, shape.length / TUNED_LENGTH))
