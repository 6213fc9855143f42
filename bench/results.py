"""From the store to the tidy table of results, and on to the report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from filelock import FileLock

from . import __version__
from .metrics.registry import BUILT_IN as METRICS
from .models.registry import BUILT_IN as MODELS
from .reports import SampleView, embed, write_report
from .store import Listing, Store
from .store.files import digest, read_json, write_json
from .store.folders import SAMPLES

Style = Literal["ties", "paper"]
PLACE = ["model", "dataset", "length", "profile", "protocol", "seed"]
LABELS = ["model_label", "dataset_label", "role"]
COLUMNS = [*PLACE, "metric", "trial", "value", "status", "hardware", "note", "log", *LABELS]


def comparable(listings: Sequence[Listing]) -> list[Listing]:
    """What may share a table, in its order.

    A name can stand for several things over a store's life: an edited file, changed settings. The latest
    request decides, so that a column has one set of data and scorings, and a model's seeds one recipe.
    """
    data: dict[Any, str] = {}
    recipes: dict[Any, str] = {}
    scores: dict[Any, dict[str, str]] = defaultdict(dict)
    kept = []
    for listing in sorted(listings, key=lambda listing: -listing.requested):
        same_data = data.setdefault(listing.column, listing.data) == listing.data
        if (
            same_data
            and recipes.setdefault((listing.model, listing.column), listing.recipe) == listing.recipe
        ):
            scores[listing.column] = listing.scores | scores[listing.column]
            kept.append(listing)
    models = {name: rank for rank, name in enumerate(MODELS)}
    kept.sort(key=lambda listing: (-listing.requested, listing.position))
    kept.sort(key=lambda listing: (listing.role == "control", models.get(listing.model, len(models))))
    return [replace(listing, scores=scores[listing.column]) for listing in kept]


def tidy(store: Store, listings: Sequence[Listing], causes: Mapping[str, str] = {}) -> pd.DataFrame:
    """One row per trial. A score that is not stored has one row, whose status says why.

    `causes` holds failures by cell, for when a full disk kept them out of the store.
    """
    rows = []
    for listing in listings:
        place = [getattr(listing, name) for name in PLACE]
        labels = [getattr(listing, name) for name in LABELS]
        rows += [(*place, *row, *labels) for row in _rows(store, listing, causes.get(listing.cell))]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"value": float})


def _rows(store: Store, listing: Listing, known_cause: str | None) -> Iterator[tuple[Any, ...]]:
    folder, note = store.cell(listing.cell), " ".join(listing.notes)
    stored = folder.scores(list(listing.scores.values()))

    def absent(metric: str, stage: str) -> tuple[Any, ...]:
        if cause := folder.failure(SAMPLES) or folder.failure(stage) or known_cause:
            return metric, 0, None, "failed", "", cause, folder.log_tail()
        return metric, 0, None, "missing", "", "", ""

    for metric in sorted(listing.scores, key=list(METRICS).index):
        key = listing.scores[metric]
        if score := stored.get(key):
            for trial, value in enumerate(score["values"]):
                yield metric, trial, value, "ok", score["hardware"], note, ""
            if "trivial" in score and listing.model == "real":
                yield f"{metric}_trivial", 0, score["trivial"], "ok", score["hardware"], note, ""
        else:
            yield absent(metric, key)
    if (fit := folder.read("fit")) and (sampled := folder.read(SAMPLES)):
        yield "fit_seconds", 0, fit["seconds"], "ok", fit["hardware"], note, ""
        yield "parameters", 0, fit["parameters"], "ok", fit["hardware"], note, ""
        for metric, value in {"sample_seconds": sampled["seconds"], **sampled["statistics"]}.items():
            yield metric, 0, value, "ok", sampled["hardware"], note, ""
    elif folder.read(SAMPLES) is None:
        for metric in ("fit_seconds", "parameters", "sample_seconds"):
            yield absent(metric, SAMPLES)


def _views(store: Store, listings: Sequence[Listing]) -> list[SampleView]:
    """For each column, the samples of every model's first seed."""
    columns: dict[Any, dict[str, Listing]] = defaultdict(dict)
    for listing in sorted(listings, key=lambda listing: listing.seed):
        if store.cell(listing.cell).has_samples():
            columns[listing.column].setdefault(listing.model, listing)
    views = []
    for models in columns.values():
        if store.has_preview(data := next(iter(models.values())).data):
            views.append(sample_view(store, models, partial(np.load, store.preview_file(data))))
    return views


def sample_view(store: Store, models: Mapping[str, Listing], real: Callable[[], np.ndarray]) -> SampleView:
    """The listings are of one column, and sampled."""
    first = next(iter(models.values()))
    folders = {name: store.cell(listing.cell) for name, listing in models.items()}
    loaders = {name: partial(np.load, folder.samples_file, mmap_mode="r") for name, folder in folders.items()}
    keys = {
        name: digest([first.data, (folder.read(SAMPLES) or {}).get("checksum")])
        for name, folder in folders.items()
    }
    return SampleView(*first.column, tuple(first.features), real, loaders, keys)


def embed_samples(store: Store, listing: Listing) -> None:
    for view in _views(store, [listing]):
        embed(view, listing.model, store.projections)


def merged(given: pd.DataFrame | None, own: pd.DataFrame) -> pd.DataFrame:
    """Rows from a results file, and the store's own for each score that the file lacks."""
    if given is None or own.empty:
        return own if given is None else given
    entries = [pd.MultiIndex.from_frame(rows[[*PLACE, "metric"]]) for rows in (own, given)]
    both = pd.concat([given, own[~entries[0].isin(entries[1])]], ignore_index=True)
    ranks = both.model.map({name: rank for rank, name in enumerate(MODELS)}).fillna(len(MODELS))
    return both.iloc[np.argsort(ranks, kind="stable")]


def refresh_report(
    store: Store, style: Style, *, figures: bool = True, given: pd.DataFrame | None = None
) -> Path | None:
    """Bring the report up to date with the whole store. None while there is nothing to show."""
    page, stamp_file = store.report / "index.html", store.scratch / "report.json"
    with FileLock(store.scratch / "report.lock"):
        listings = comparable(store.listings())
        results = merged(given, tidy(store, listings))
        # A run that was given up before any result should not leave a table of blanks behind.
        started = (results.status != "missing").groupby([results.length, results.profile, results.protocol])
        results = results[started.transform("any")]
        if results.empty:
            return None
        views = _views(store, listings) if figures else []
        content = int(pd.util.hash_pandas_object(results).sum())
        inputs = digest([__version__, style, figures, content, [dict(view.keys) for view in views]])
        if read_json(stamp_file) != {"inputs": inputs, "files": _sizes(store.report)}:
            stamp_file.unlink(missing_ok=True)
            write_report(results, store.report, views, style=style, figures=figures, cache=store.projections)
            write_json(stamp_file, {"inputs": inputs, "files": _sizes(store.report)}, durable=False)
    return page


def _sizes(folder: Path) -> dict[str, int]:
    return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*.*")}
