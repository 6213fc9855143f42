"""What identifies a cell, and how the report lists one. Both are stored as JSON; see docs/store.md."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .files import digest

FORMAT = 1


@dataclass(frozen=True)
class Cell:
    """Everything that decides a set of samples."""

    model: str
    version: str
    config: dict[str, Any]
    data: str
    length: int
    protocol: str
    seed: int

    @cached_property
    def recipe_key(self) -> str:
        """Shared by the cells that differ in seed alone."""
        return digest([self.model, self.version, self.config, self.data, self.length, self.protocol])

    @cached_property
    def key(self) -> str:
        return digest([self.recipe_key, self.seed])


@dataclass(frozen=True)
class Scoring:
    """Everything that decides a metric's values on given samples."""

    metric: str
    version: int
    settings: dict[str, Any]
    trials: int

    @cached_property
    def key(self) -> str:
        return f"{self.metric}-{digest([self.version, self.settings, self.trials])}"


@dataclass(frozen=True)
class Listing:
    """A place in the report, and the cell that was last asked to fill it."""

    model: str
    dataset: str
    length: int
    profile: str
    protocol: str
    seed: int
    model_label: str
    dataset_label: str
    role: str
    features: list[str]
    notes: list[str]
    cell: str
    recipe: str
    data: str
    scores: dict[str, str]
    """Each metric's scoring key."""
    requested: float
    position: int

    @property
    def column(self) -> tuple[str, int, str, str]:
        """The listings that are ranked against each other share this."""
        return self.dataset, self.length, self.profile, self.protocol

    @property
    def key(self) -> str:
        return digest([self.model, *self.column, self.seed])
