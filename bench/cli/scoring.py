"""The commands that only score: score and stress."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bench

from . import options as o
from .groups import Reader, reads_files
from .output import exit_if_unfinished, print_results

if TYPE_CHECKING:
    import pandas as pd


@reads_files
def score(
    read: Reader,
    real: Annotated[str, Argument(help="A dataset's name, or a file with a series or ready windows.")],
    synthetic: Annotated[list[str], Argument(help=".npy or .npz files of (windows, length, features).")],
    metrics: o.Metrics = "all",
    trials: o.Trials = 5,
    scale: o.Scale = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON; no report unless --out is given.")] = False,
    out: Annotated[Path | None, Option(help="Folder of results and the report. Default: scores.")] = None,
    controls: Annotated[bool | None, Option(help="Score the controls too. Default: for a report.")] = None,
    protocol: o.Protocol = "paper",
    profile: o.ScoreProfile = "standard",
    seed: o.Seed = 0,
    settings: o.Set = None,
    style: o.Style = "ties",
    jobs: o.Jobs = None,
    device: o.Device = "auto",
) -> None:
    """Score samples made anywhere, with the same tables and figures as a run."""
    from ..api.scoring import name_sets

    files = name_sets(list(dict.fromkeys(synthetic)))
    results = bench.score(
        read(real),
        files,
        metrics=metrics,
        trials=trials,
        scale=scale,
        protocol=protocol,
        profile=profile,
        seed=seed,
        settings=o.parse_settings(settings),
        out=out or (None if as_json else "scores"),
        controls=controls,
        style=style,
        jobs=jobs,
        device=device,
    )
    if as_json:
        print(
            json.dumps(
                {file: _scores(results[results.model == name]) for name, file in files.items()}, indent=1
            )
        )
    else:
        print_results(results, style)
    exit_if_unfinished(results)


def _scores(results: "pd.DataFrame") -> dict[str, Any]:
    def number(value: float) -> float | None:
        return None if math.isnan(value) else float(value)

    return {
        row["metric"]: {
            "mean": number(row["mean"]),
            "ci95": number(row["ci95"]),
            "trials": [number(value) for value in results.value[results.metric == row["metric"]]],
        }
        for _, row in bench.summarise(results).iterrows()
    }


@reads_files
def stress(
    read: Reader,
    dataset: Annotated[str, Argument(help="A name or a file.")],
    length: o.Length = None,
    metrics: o.Metrics = "all",
    trials: o.Trials = 5,
    profile: o.ScoreProfile = "standard",
    seed: o.Seed = 0,
    out: Annotated[Path, Option(help="Folder that keeps the scores.")] = Path("stress"),
    jobs: o.Jobs = None,
    device: o.Device = "auto",
) -> None:
    """Corrupt real data in graded steps, and print in Markdown which score notices what (in bold)."""
    verdicts = bench.stress(
        read(dataset),
        length=length,
        metrics=metrics,
        trials=trials,
        profile=profile,
        seed=seed,
        out=out,
        jobs=jobs,
        device=device,
    )
    names = list(verdicts.metric.unique())
    lines = [["corruption", "strength", *names], ["---"] * (len(names) + 2)]
    for (corruption, strength), grade in verdicts.groupby(["corruption", "strength"], sort=False):
        lines.append([str(corruption).replace("_", " "), f"{strength:g}", *map(_verdict, grade.itertuples())])
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))
    exit_if_unfinished(verdicts)


def _verdict(row: Any) -> str:
    if math.isnan(row.mean):
        return "n/a" if row.status == "ok" else row.status
    return f"**{row.mean:.3f}**" if row.noticed else f"{row.mean:.3f}"
