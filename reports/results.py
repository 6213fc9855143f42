"""The tidy table of results: checked, summarised, written and read back."""

from pathlib import Path

import numpy as np
import pandas as pd

from . import escape
from .stats import half_width

GROUP = ["profile", "protocol", "length"]
ENTRY = [*GROUP, "model", "dataset", "metric"]
REQUIRED = ["model", "dataset", "length", "profile", "protocol", "seed", "metric", "trial", "value"]
NUMERIC = ["length", "seed", "trial", "value"]
STATUSES = ("ok", "missing", "failed")


def checked(results: pd.DataFrame) -> pd.DataFrame:
    """A copy with every optional column filled in."""
    if absent := [name for name in REQUIRED if name not in results]:
        raise ValueError(
            f"The results lack the columns {', '.join(absent)}; they need {', '.join(REQUIRED)}."
        )
    rows = results.reset_index(drop=True).astype({"value": float})
    if blank := [name for name in [*ENTRY, "seed"] if rows[name].isna().any()]:
        raise ValueError(f"The results have empty values under {', '.join(blank)}; fill them in.")
    defaults: dict[str, pd.Series | str] = {
        "model_label": rows["model"],
        "dataset_label": rows["dataset"],
        "role": "user",
        "status": "ok",
    }
    for name, default in (defaults | {"hardware": "", "note": "", "log": ""}).items():
        rows[name] = rows[name].astype(object).fillna(default) if name in rows else default
    if unknown := set(rows["status"].unique()) - set(STATUSES):
        raise ValueError(f"Unknown status {min(unknown)!r} in the results; use {', '.join(STATUSES)}.")
    done = rows.loc[rows["status"] == "ok", [*ENTRY, "seed", "trial"]]
    if len(repeats := done[done.duplicated()]):
        where = ", ".join(f"{name} {value}" for name, value in repeats.iloc[0].items())
        raise ValueError(f"Two results for {where}. Drop one, or give the two models different names.")
    return rows


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """One row per profile, protocol, length, model, dataset and metric, in order of first appearance.

    `mean`, `ci95` and `sd` are over `count` values: the trials of a single seed, or else the seeds' means.
    If any seed failed or is missing, they are NaN, `status` says which, and `affected` counts such seeds
    out of `seeds`. NaN with status "ok" means that the score does not apply.
    """
    return summarise_checked(checked(results))


def summarise_checked(rows: pd.DataFrame) -> pd.DataFrame:
    flagged = rows[[*ENTRY, "seed", "value"]].assign(
        failed=rows["status"] == "failed", missing=rows["status"] == "missing", void=rows["value"].isna()
    )
    flags = ("failed", "missing", "void")
    seeds = flagged.groupby([*ENTRY, "seed"], sort=False, observed=True).agg(
        mean=("value", "mean"),
        sd=("value", "std"),
        count=("value", "size"),
        **{flag: (flag, "max") for flag in flags},
    )
    entries = seeds.groupby(level=ENTRY, sort=False, observed=True).agg(
        mean=("mean", "mean"),
        sd=("mean", "std"),
        seeds=("mean", "size"),
        trial_sd=("sd", "first"),
        trials=("count", "first"),
        **{flag: (flag, "sum") for flag in flags},
    )
    whole, single = entries[list(flags)].sum(axis=1) == 0, entries["seeds"] == 1
    sd = entries["sd"].mask(single, entries["trial_sd"]).where(whole)
    count = entries["seeds"].mask(single, entries["trials"]).where(whole, 0)
    return pd.DataFrame(
        {
            "mean": entries["mean"].where(whole),
            "ci95": half_width(sd.to_numpy(float), count.to_numpy(float)),
            "sd": sd,
            "count": count,
            "seeds": entries["seeds"],
            "status": np.select([entries["failed"] > 0, entries["missing"] > 0], ["failed", "missing"], "ok"),
            "affected": entries["failed"].where(entries["failed"] > 0, entries["missing"]),
        }
    ).reset_index()


def results_csv(rows: pd.DataFrame) -> str:
    table = rows[REQUIRED + [name for name in rows if name not in [*REQUIRED, "log"]]]
    table = table.astype({"length": int, "seed": int, "trial": "Int64"})
    for name in table.select_dtypes(exclude="number"):
        texts = [text for text in table[name].unique() if isinstance(text, str)]
        if risky := {
            text: escape.spreadsheet(text) for text in texts if text.startswith(escape.FORMULA_START)
        }:
            table[name] = table[name].astype(object).replace(risky)
    return table.to_csv(index=False)


def read_results(path: Path) -> pd.DataFrame:
    """A report's results.csv as it was given to `write_report`, less the logs."""
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    for name in rows:
        if name == "value":
            rows[name] = rows[name].replace("", "nan").astype(float)
        else:
            rows[name] = pd.to_numeric(rows[name]) if name in NUMERIC else rows[name].str.removeprefix("'")
    return checked(rows)
