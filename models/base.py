"""The contract that every generator keeps, and the part of it that forecasters share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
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
    """How a run watches `fit` or `sample`: where a checkpoint may go, and who hears the fraction done."""

    checkpoint: Path | None = None
    checkpoint_seconds: float = 30.0
    on_progress: Callable[[float], None] = lambda fraction: None


ConfigT = TypeVar("ConfigT", bound=Config)


class Learner(ABC, Generic[ConfigT]):
    """A model that is configured by recipe, fitted to windows and stored.

    The config is settled by `fit`, because a recipe follows from the data's shape. `dataset` names one of
    the paper's datasets, for recipes that were published per dataset; `settings` override the recipe.
    """

    config_class: ClassVar[type[Config]] = Config
    version: ClassVar[int] = 1
    """Raised whenever the same config gives other samples, so that stored ones are made again."""
    storable: ClassVar[bool] = True
    """Whether `state` and `restore` work. Any other model is fitted again when it is needed."""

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
        """Time that an interrupted fit or sampling had spent before the latest one took over."""
        self.statistics: dict[str, float] = {}
        """Figures about the last samples that belong in the report, such as the share rejected."""

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        """The settings in which this profile departs from the config's defaults."""
        return {}

    def resolve(self, shape: Shape) -> ConfigT:
        """The config that `fit` would use on windows of this shape."""
        settings = self.recipe(self.profile, shape, self.dataset) | self.settings
        return self.config_class(**settings)  # type: ignore[return-value]

    def warm_up(self) -> None:
        """Pay the costs that a process pays only once, so that a timed fit does not include them."""

    def restore(self, shape: Shape, config: dict[str, Any], state: dict[str, np.ndarray]) -> None:
        """Become the fitted model that had this shape, config and `state()`."""
        self.shape = shape
        self.config = self.config_class(**config)  # type: ignore[assignment]
        self._restore(state)

    @property
    def parameter_count(self) -> int | None:
        return None

    def state(self) -> dict[str, np.ndarray]:
        """Everything that `fit` learned."""
        raise NotImplementedError

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        raise NotImplementedError

    def _learn(self, windows: Windows) -> None:
        self.shape = Shape(*windows.shape)
        self.config = self.resolve(self.shape)
        self._fit(windows)
        # That checkpoint belongs to the fit; sampling needs one of its own.
        self.supervision = replace(self.supervision, checkpoint=None)

    @abstractmethod
    def _fit(self, windows: Windows) -> None: ...


class Generator(Learner[ConfigT]):
    """Learns from float32 windows (count, length, features) that span [0, 1], and samples more like them."""

    needs_unit_range: ClassVar[bool] = True
    """Several generators end in a sigmoid or clip, and would silently fail on another scale."""

    _calls = 0

    def fit(self, windows: Windows) -> Self:
        if hasattr(windows, "detach"):
            windows = as_array(windows)
        if len(windows.shape) != 3 or 0 in windows.shape:
            raise ValueError(f"fit takes windows of shape (count, length, features), not {windows.shape}.")
        if isinstance(windows, np.ndarray):
            windows = _checked(windows, self.needs_unit_range)
        self._calls = 0
        self._learn(windows)
        return self

    def sample(self, n: int) -> np.ndarray:
        """Draw float32 (n, length, features). Each call gives new windows; the seed fixes the sequence."""
        if not hasattr(self, "shape"):
            raise ValueError("Call fit before sample.")
        if n < 1:
            raise ValueError(f"The number of samples must be at least 1, not {n}.")
        self._calls += 1
        seed = int(np.random.SeedSequence([self.seed, self._calls]).generate_state(1)[0])
        samples = self._sample(n, seed)
        expected = (n, self.shape.length, self.shape.features)
        if samples.shape != expected:
            raise ValueError(f"sample({n}) returned shape {samples.shape}, not {expected}.")
        samples = np.ascontiguousarray(samples, dtype=np.float32)
        if fault := non_finite(samples):
            raise ValueError(f"sample({n}) returned {fault}.")
        return samples

    def restore(self, shape: Shape, config: dict[str, Any], state: dict[str, np.ndarray]) -> None:
        self._calls = 0
        super().restore(shape, config, state)

    @abstractmethod
    def _sample(self, n: int, seed: int) -> np.ndarray: ...


def as_array(values: Any) -> np.ndarray:
    """An array from an array, a list, or a tensor on any device."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = values.float() if values.element_size() < 4 else values
    return np.asarray(values)


def non_finite(windows: np.ndarray) -> str | None:
    """What and where the first NaN or infinite value of (windows, length, features) is, if there is one."""
    faulty = ~np.isfinite(windows)
    if not faulty.any():
        return None
    window, step, feature = np.unravel_index(faulty.argmax(), windows.shape)
    kind = "NaN" if np.isnan(windows[window, step, feature]) else "an infinite value"
    return (
        f"{kind} at window {window}, step {step}, feature {feature} (counting from 0); "
        f"{faulty.sum():,} of {windows.size:,} values are not finite"
    )


def _checked(windows: np.ndarray, needs_unit_range: bool) -> np.ndarray:
    if fault := non_finite(windows):
        raise ValueError(f"The windows hold {fault}.")
    low, high = windows.min(), windows.max()
    if needs_unit_range and (low < -0.01 or high > 1.01):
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
