"""The commands that train: run and sample; and report, which redraws what they stored."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bench

from ..errors import InputError, match_name
from . import options as o
from .output import exit_if_unfinished, print_results, print_rows
from .reading import Reader, reads_files

SLURM = "With --executor slurm, for each cell"


@reads_files
def run(
    read: Reader,
    models: Annotated[
        str, Option(help="Names, all, FILE.py:Class or NAME=FILE.npy, comma-separated.")
    ] = "all",
    datasets: Annotated[str, Option(help="Names or files, comma-separated.")] = "goog",
    profile: o.Profile = "standard",
    protocol: o.Protocol = "paper",
    length: o.Length = None,
    seed: o.Seed = 0,
    seeds: Annotated[int, Option(help="Train this many times, counting up from --seed.")] = 1,
    metrics: o.Metrics = "all",
    minutes: o.Minutes = None,
    settings: o.Set = None,
    scale: o.Scale = None,
    out: o.Out = Path("results"),
    style: o.Style = "ties",
    figures: Annotated[bool, Option(help="Draw the report's figures.")] = True,
    jobs: o.Jobs = None,
    threads: Annotated[int, Option(help="CPU threads per worker or Slurm job.")] = 1,
    device: o.Device = "auto",
    executor: Annotated[str, Option(help="local or slurm.")] = "local",
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and stop.")] = False,
    partition: Annotated[str | None, Option(help="Slurm partition.", rich_help_panel=SLURM)] = None,
    account: Annotated[str | None, Option(help="Slurm account.", rich_help_panel=SLURM)] = None,
    time_limit: Annotated[
        int | None, Option(help="Minutes before it is requeued. Default: 240.", rich_help_panel=SLURM)
    ] = None,
    memory: Annotated[float | None, Option(help="Gigabytes. Default: 4.", rich_help_panel=SLURM)] = None,
    gpus: Annotated[int | None, Option(help="GPUs. Default: 0.", rich_help_panel=SLURM)] = None,
) -> None:
    """Train generators, score them and write the tables and figures. Stored results are not repeated."""
    from ..planning.selection import names_in, select_models

    asked = {"partition": partition, "account": account, "minutes": time_limit, "memory_gb": memory}
    asked = {key: value for key, value in (asked | {"gpus": gpus}).items() if value is not None}
    on_slurm = match_name(executor, ("local", "slurm"), "executor") == "slurm"
    if asked and not on_slurm:
        raise InputError("--partition, --account, --time-limit, --memory and --gpus need --executor slurm.")
    # A misspelt model is refused before any dataset is downloaded.
    select_models(models)
    results = bench.run(
        models,
        [read(source) for source in names_in(datasets)],
        profile=profile,
        protocol=protocol,
        length=length,
        seed=seed,
        seeds=seeds,
        metrics=metrics,
        minutes=minutes,
        settings=o.parse_settings(settings),
        scale=scale,
        out=out,
        style=style,
        figures=figures,
        jobs=jobs,
        threads=threads,
        device=device,
        slurm=bench.Slurm(**asked) if on_slurm else None,  # type: ignore[arg-type]
        dry_run=dry_run,
    )
    if dry_run:
        results["cell"] = results["cell"].str[:8]
        print_rows([name.replace("_", " ") for name in results.columns], results.itertuples(index=False))
    else:
        print_results(results, style)
        exit_if_unfinished(results)


@reads_files
def sample(
    read: Reader,
    model: Annotated[str, Argument(help="A name, or FILE.py:Class.")],
    dataset: Annotated[str, Argument(help="A name or a file.")],
    n: Annotated[int, Option("-n", help="Number of windows.")],
    file: Annotated[Path, Option("-o", help="The .npy, .csv or .parquet file to write.")],
    profile: o.Profile = "standard",
    protocol: o.Protocol = "paper",
    length: o.Length = None,
    seed: o.Seed = 0,
    minutes: o.Minutes = None,
    settings: o.Set = None,
    out: o.Out = Path("results"),
    device: o.Device = "auto",
) -> None:
    """Write synthetic windows in the data's own units, fitting the model first if it is not stored."""
    written = bench.sample(
        model,
        read(dataset),
        n,
        file,
        profile=profile,
        protocol=protocol,
        length=length,
        seed=seed,
        minutes=minutes,
        settings=o.parse_settings(settings),
        out=out,
        device=device,
    )
    print(written)


def report(out: o.Out = Path("results"), style: o.Style = "ties") -> None:
    """Draw the tables, figures and page again from stored results."""
    print(bench.report(out, style=style))
