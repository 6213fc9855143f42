"""Which figures a report has and what each depends on, worked out without loading matplotlib."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache as memoised
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ..comparison import OURS_NOTE, Comparison, listing, sentences
from ..escape import fingerprint, slug
from ..folder import Drawn, write_atomically
from ..measures import measure
from . import projection
from .palette import Look, looks
from .projection import Projection, SampleView

VERSION = 1
"""Raised whenever the drawing changes, so that figures on disk are drawn again."""
FORMATS = ("pdf", "png")
SAMPLE_FIGURES = {"tsne": "t-SNE", "pca": "PCA", "density": "Density", "windows": "Windows"}
TIMES = ("fit_seconds", "sample_seconds")


class Series(NamedTuple):
    """A model as figures show it."""

    label: str
    look: Look


class Samples(NamedTuple):
    features: tuple[str, ...]
    panels: list[tuple[Series, Projection]]


@dataclass(frozen=True)
class Plan:
    """`painter` names a function, as module.function, that turns `arguments()` into a figure and caption."""

    painter: str
    title: str
    comparison: Comparison
    dataset: str
    remark: str
    inputs: object
    arguments: Callable[[], tuple[Any, ...]]

    @property
    def name(self) -> str:
        parts = (self.painter.split(".")[1], self.dataset and slug(self.dataset), self.comparison.slug)
        return "_".join(filter(None, parts))

    @property
    def files(self) -> list[str]:
        return [f"figures/{self.name}.{suffix}" for suffix in FORMATS]

    @property
    def fingerprint(self) -> str:
        return fingerprint(VERSION, projection.VERSION, self.title, self.remark, self.inputs)

    def draw(self, root: Path) -> Drawn:
        from . import canvas

        module, function = self.painter.split(".")
        painter = getattr(import_module(f".{module}", __package__), function)
        comparison = self.comparison
        footer = sentences(
            comparison.datasets.get(self.dataset, ""), "·" * bool(self.dataset), comparison.title
        )
        with canvas.house_style():
            figure, caption = painter(*self.arguments())
            canvas.stamp(
                figure, footer + " · not comparable with published scores" * bool(comparison.warning)
            )
            contents = dict(
                zip(self.files, (canvas.render(figure, suffix) for suffix in FORMATS), strict=True)
            )
        for name, content in contents.items():
            write_atomically(root / name, content)
        sizes = {name: len(content) for name, content in contents.items()}
        caption = sentences(caption, self.remark)
        return Drawn(self.name, comparison.slug, self.dataset, self.title, caption, self.fingerprint, sizes)


def plan_figures(groups: Sequence[Comparison], views: Sequence[SampleView], cache: Path | None) -> list[Plan]:
    """Views of models or datasets that have no results are left out."""
    palette = looks(model for group in groups for model in group.models)
    found = {(view.profile, view.protocol, view.length, view.dataset): view for view in views}
    plans: list[Plan] = []
    for group in groups:
        series = {
            name: Series(label + group.mark(name), palette[name]) for name, label in group.models.items()
        }
        plans += _score_plans(group, series)
        for dataset in group.datasets:
            if view := found.get((group.profile, group.protocol, group.length, dataset)):
                plans += _sample_plans(group, series, view, cache)
    return plans


def _remark(group: Comparison, *parts: str) -> str:
    return sentences(*parts, OURS_NOTE * any(map(group.mark, group.models)), group.warning)


def _score_plans(group: Comparison, series: dict[str, Series]) -> Iterator[Plan]:
    if rankings := group.rankings():
        unranked = {
            m for m in group.contenders if any(m not in ranking.ranks for ranking in rankings.values())
        }
        gaps = f"Left out where a result is lacking: {listing(group.models, unranked)}." if unranked else ""
        inputs = (rankings, series)
        yield Plan(
            "scores.ranks", "Critical differences", group, "", _remark(group, gaps), inputs, lambda: inputs
        )

    def timed(metric: str, dataset: str) -> set[str]:
        return group.contest(metric, dataset).keys() & {
            m for time in TIMES for m in group.contest(time, dataset)
        }

    # Context-FID leads because it still orders weak models, where the discriminative score saturates.
    ranked = [metric for metric in ("context_fid", *group.metrics) if measure(metric).sign]
    if metric := next((m for m in ranked if any(timed(m, dataset) for dataset in group.datasets)), None):
        lacking = {model for d in group.datasets for model in set(group.contenders) - timed(metric, d)}
        gaps = f"Left out where a result is lacking: {listing(group.models, lacking)}." if lacking else ""
        used = [group.column(m, dataset) for m in (metric, *TIMES) for dataset in group.datasets]
        remark, drawn = _remark(group, gaps, group.provenance), (group, metric, series)
        yield Plan(
            "scores.tradeoff",
            "Quality against time",
            group,
            "",
            remark,
            (metric, used, series, group.datasets),
            lambda: drawn,
        )


def _sample_plans(
    group: Comparison, series: dict[str, Series], view: SampleView, cache: Path | None
) -> list[Plan]:
    if not (models := [model for model in group.models if model in view.samples]):
        return []

    @memoised
    def arguments() -> tuple[Samples]:
        panels = [(series[model], projection.project(view, model, cache)) for model in models]
        return (Samples(view.features, panels),)

    absent = set(group.contenders) - set(models)
    remark = _remark(group, f"No samples to show for {listing(group.models, absent)}." if absent else "")
    inputs = (view.features, [(series[model], view.keys[model]) for model in models])
    label = group.datasets[view.dataset]
    return [
        Plan(f"samples.{kind}", f"{title}: {label}", group, view.dataset, remark, inputs, arguments)
        for kind, title in SAMPLE_FIGURES.items()
    ]
