"""What one column of scores supports: who wins, and whether it can tell anything at all."""

from typing import Literal

from ..comparison import FLOOR, Comparison
from ..measures import TRIVIAL_PREDICTOR, Measure, measure
from ..stats import Estimate, indistinguishable
from .model import Emphasis

Style = Literal["ties", "paper"]

# Trials of the predictive score agree so closely that a test would call a gain of 0.4% significant.
TRIVIAL_MARGIN = 0.02


def winners(contest: dict[str, Estimate], kind: Measure, style: Style) -> dict[str, Emphasis]:
    if not kind.sign or len(contest) < 2:
        return {}
    if style == "paper":
        # Entries that print alike are treated alike.
        printed = {model: kind.sign * float(kind.text(entry.mean)) for model, entry in contest.items()}
        medals: tuple[Emphasis, ...] = ("best", "second")
        places = dict(zip(sorted(set(printed.values())), medals, strict=False))
        return {model: places[loss] for model, loss in printed.items() if loss in places}
    best, *others = sorted(contest, key=lambda model: kind.sign * contest[model].mean)
    tied = indistinguishable(contest[best], [contest[model] for model in others])
    return dict.fromkeys([best, *(model for model, tie in zip(others, tied, strict=True) if tie)], "best")


def at_floor(comparison: Comparison, metric: str, dataset: str) -> bool:
    """No model scores significantly worse than real data does."""
    sign, floor = measure(metric).sign, comparison.column(metric, dataset).get(FLOOR)
    entries = list(comparison.contest(metric, dataset).values())
    if not (sign and entries and floor and floor.known):
        return False
    tied = indistinguishable(floor, entries)
    return all(
        tie or sign * entry.mean <= sign * floor.mean for entry, tie in zip(entries, tied, strict=True)
    )


def unbeaten_constant(comparison: Comparison, dataset: str) -> float | None:
    """The predictive score of a constant, if neither a model nor real data does clearly better."""
    constant = comparison.column(TRIVIAL_PREDICTOR, dataset).get(FLOOR)
    rivals = list(comparison.contest("predictive", dataset).values())
    if (floor := comparison.column("predictive", dataset).get(FLOOR)) and floor.known:
        rivals.append(floor)
    if constant and rivals and min(entry.mean for entry in rivals) >= (1 - TRIVIAL_MARGIN) * constant.mean:
        return constant.mean
    return None
