"""How each metric is titled, printed and ranked."""

from collections.abc import Callable
from dataclasses import dataclass

COPYING_LIMIT = 0.05
TRIVIAL_PREDICTOR = "predictive_trivial"


def score_text(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.2e}"


def seconds_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.3f}"


@dataclass(frozen=True)
class Measure:
    """`sign` turns a value into a loss: 1 where lower is better, -1 where higher is, 0 where nobody wins."""

    name: str
    sign: int = 0
    text: Callable[[float], str] = score_text
    meaning: str = ""

    @property
    def title(self) -> str:
        return self.name + {1: " ↓", -1: " ↑", 0: ""}[self.sign]


PAPER_SCORES = {
    "discriminative": Measure("Discriminative", 1),
    "predictive": Measure("Predictive", 1),
    "context_fid": Measure("Context-FID", 1),
    "correlation": Measure("Correlation", 1),
}
FURTHER_SCORES = {
    "detection": Measure("Detection", 1, meaning="how well a strong classifier tells samples from real"),
    "forecast": Measure("Forecast", 1, meaning="error relative to training on real data (1 is as good)"),
    "coverage": Measure("Coverage", -1, meaning="share of the real data that the samples reach"),
    "copying": Measure("Copying", meaning="share of the samples that replay training data (not ranked)"),
}
FORECAST_ERRORS = {"mse": Measure("MSE", 1), "mae": Measure("MAE", 1)}
COSTS = {
    "fit_seconds": Measure("Fit time (s)", text=seconds_text),
    "sample_seconds": Measure("Sampling time (s)", text=seconds_text),
    "parameters": Measure("Parameters", text="{:,.0f}".format),
    "rejected_share": Measure("Rejected", meaning="share of its samples that a model discarded and redrew"),
}
MEASURES = PAPER_SCORES | FURTHER_SCORES | FORECAST_ERRORS | COSTS


def measure(metric: str) -> Measure:
    """A metric that is not listed is shown under its own name, unranked."""
    return MEASURES.get(metric) or Measure(metric)
