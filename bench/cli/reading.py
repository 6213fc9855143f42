"""The options that settle how a file is read, for every command that reads one."""

import csv
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from ..datasets import Dataset

Reader = Callable[[str], "Dataset"]

LISTS = {
    "time": "The time column(s), or none.",
    "columns": "The features to keep.",
    "drop": "Columns to leave out.",
    "missing": "Values that mean missing, or none.",
}
WORDS = {"id": "The column that names the series, or none.", "decimal": "The decimal mark: point or comma."}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, and as its first argument a function that reads datasets with them."""

    @functools.wraps(command)
    def with_reader(**given: Any) -> None:
        from ..api.data import dataset

        options: dict[str, Any] = {name: _split(given.pop(name)) for name in LISTS} | {
            name: given.pop(name) for name in WORDS
        }
        command(functools.partial(dataset, **options), **given)

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                str | None, Option(f"--{name}", help=text, rich_help_panel="Reading your files")
            ],
        )
        for name, text in (LISTS | WORDS).items()
    ]
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *added]
    with_reader.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reader.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_reader


def _split(text: str | None) -> list[str]:
    # As a CSV line, so that a name with a comma can be quoted.
    return [name.strip() for name in next(csv.reader([text or ""], skipinitialspace=True)) if name.strip()]
