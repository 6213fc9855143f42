"""The contract that every generator keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, TypeVar, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict

Profile = Literal["quick", "standard", "paper"]
PROFILES: tuple[Profile, ...] = get_args(Profile)

MAX_VALUES_AT_ONCE = 64_000_000


class Windows(Protocol):
    """A float32 array (windows, length, features), or something that draws such windows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> np.ndarray: ...


class Shape(NamedTuple):
    windows: int
    length: int
    features: int


class Config(BaseModel):
    """A generator's settings, which `--set MODEL.KEY=VALUE` changes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass
class Supervision:
    """How a run watches a fit: where it may keep a checkpoint, and whom it tells the fraction done."""

    checkpoint: Path | None = None
    checkpoint_seconds: float = 30.0
    on_progress: Callable[[float], None] = lambda fraction: None


ConfigT = TypeVar("ConfigT", bound=Config)


class Generator(ABC, Generic[ConfigT]):
    """Learns from float32 windows (count, length, features) that span [0, 1], and samples more like them.

    The config is settled by `fit`, because a recipe follows from the data's shape. `dataset` names one of
    the paper's datasets, for recipes that were published per dataset; `settings` override the recipe.
    """

    config_class: ClassVar[type[Config]] = Config
    version: ClassVar[int] = 1
    """Raised whenever the same config gives other samples, so that stored ones are made again."""

    config: ConfigT
    shape: Shape

    def __init__(
        self,
        *,
        profile: Profile = "standard",
        seed: int = 0,
        device: str = "cpu",
        dataset: str | None = None,
        **settings: Any,
    ) -> None:
        if profile not in PROFILES:
            raise ValueError(f"Unknown profile {profile!r}. Choose from: {', '.join(PROFILES)}.")
        known = list(self.config_class.model_fields)
        for key in settings.keys() - known:
            nearest = ", ".join(get_close_matches(key, known) or known) or "none"
            raise ValueError(f"{type(self).__name__} has no setting {key!r}. Nearest: {nearest}.")
        self.profile, self.seed, self.device, self.dataset = profile, seed, device, dataset
        self.settings = settings
        self.supervision = Supervision()
        self.resumed_seconds = 0.0
        """Time that an interrupted fit had spent before this one took over."""
        self.statistics: dict[str, float] = {}
        """Figures about the last samples that belong in the report, such as the share rejected."""
        self._calls = 0

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        """The settings in which this profile departs from the config's defaults."""
        return {}

    def resolve(self, shape: Shape) -> ConfigT:
        """The config that `fit` would use on windows of this shape."""
        settings = self.recipe(self.profile, shape, self.dataset) | self.settings
        return self.config_class(**settings)  # type: ignore[return-value]

    def fit(self, windows: Windows) -> Self:
        if len(windows.shape) != 3 or 0 in windows.shape:
            raise ValueError(f"fit takes windows of shape (count, length, features), not {windows.shape}.")
        if isinstance(windows, np.ndarray):
            windows = _checked(windows)
        self.shape = Shape(*windows.shape)
        self.config = self.resolve(self.shape)
        self._calls = 0
        self._fit(windows)
        return self

    def sample(self, n: int) -> np.ndarray:
        """Draw float32 (n, length, features). Each call gives new windows; the seed fixes the sequence."""
        if not hasattr(self, "shape"):
            raise ValueError("Call fit before sample.")
        if n < 1:
            raise ValueError(f"The number of samples must be at least 1, not {n}.")
        self._calls += 1
        seed = int(np.random.SeedSequence([self.seed, self._calls]).generate_state(1)[0])
        return np.ascontiguousarray(self._sample(n, seed), dtype=np.float32)

    def restore(self, shape: Shape, config: dict[str, Any], state: dict[str, np.ndarray]) -> None:
        """Become the fitted generator that had this shape, config and `state()`."""
        self.shape = shape
        self.config = self.config_class(**config)  # type: ignore[assignment]
        self._calls = 0
        self._restore(state)

    @property
    @abstractmethod
    def parameter_count(self) -> int: ...

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """Everything that `fit` learned."""

    @abstractmethod
    def _restore(self, state: dict[str, np.ndarray]) -> None: ...

    @abstractmethod
    def _fit(self, windows: Windows) -> None: ...

    @abstractmethod
    def _sample(self, n: int, seed: int) -> np.ndarray: ...


def _checked(windows: np.ndarray) -> np.ndarray:
    low, high = windows.min(), windows.max()
    if not np.isfinite([low, high]).all():
        raise ValueError("The windows hold NaN or infinite values.")
    # Several generators end in a sigmoid or clip, and would silently fail on another scale.
    if low < -0.01 or high > 1.01:
        raise ValueError(
            f"The windows span [{low:.3g}, {high:.3g}], but fit takes them scaled to [0, 1], "
            "as bench.dataset(...).split(length).train gives them."
        )
    return windows.astype(np.float32, copy=False)


def spread_subset(windows: Windows, max_values: int = MAX_VALUES_AT_ONCE) -> np.ndarray:
    """All the windows, or as many as `max_values` allows, evenly spread over time."""
    count, length, features = windows.shape
    kept = min(count, max(1, max_values // (length * features)))
    return windows[np.linspace(0, count - 1, kept).round().astype(np.int64)]
