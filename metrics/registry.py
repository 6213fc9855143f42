"""Every metric by name. Each is imported only when selected."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .base import Metric


class Entry(NamedTuple):
    target: str
    summary: str


METRICS = {
    "discriminative": Entry("discriminative:Discriminative", "how well a small GRU tells samples from real"),
    "predictive": Entry("predictive:Predictive", "error on real data of a GRU trained on the samples"),
    "context_fid": Entry("context_fid:ContextFid", "Frechet distance between TS2Vec embeddings"),
    "correlation": Entry("correlation:Correlation", "difference in the correlations between features"),
    "detection": Entry("detection:Detection", "how well a strong classifier tells samples from real"),
    "forecast": Entry("forecast:Forecast", "error when trained on samples, relative to trained on real"),
    "coverage": Entry("coverage:Coverage", "share of the real data that the samples reach"),
    "copying": Entry("copying:Copying", "share of the samples that replay training data"),
}
PAPER_METRICS = ("discriminative", "predictive", "context_fid", "correlation")
FORECAST_ERRORS = {
    "mse": Entry("errors:SquaredError", "mean squared error of forecasts"),
    "mae": Entry("errors:AbsoluteError", "mean absolute error of forecasts"),
}
BUILT_IN = METRICS | FORECAST_ERRORS


def metric_class(name: str) -> "type[Metric]":
    module, class_name = BUILT_IN[name].target.split(":")
    return getattr(import_module(f".{module}", __package__), class_name)


def create(name: str, *, quick: bool = False, **settings: Any) -> "Metric":
    kind = metric_class(name)
    return kind(**((kind.quick if quick else {}) | settings))
