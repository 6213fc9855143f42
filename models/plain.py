"""The adapter for a user's class that has only `fit(windows)` and `sample(n)`, in any framework."""

import inspect
import random
import sys
import zlib
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict, create_model

from .base import Config, Generator, Windows, as_array, spread_subset

SUPPLIED = ("seed", "device")
"""Constructor arguments that the run fills in, where a class takes them."""


class PlainGenerator(Generator[Config]):
    wrapped: ClassVar[type]
    storable = False

    def _fit(self, windows: Windows) -> None:
        _seed_frameworks(self.seed)
        accepted = inspect.signature(self.wrapped).parameters
        arguments = {name: getattr(self, name) for name in SUPPLIED if name in accepted}
        self.model = self.wrapped(**arguments, **self.config.model_dump(exclude_unset=True))
        given = np.ascontiguousarray(spread_subset(windows))
        before = zlib.crc32(given.data)
        self.model.fit(given)
        if zlib.crc32(given.data) != before:
            raise ValueError("fit altered the windows it was given. Work on windows.copy().")

    def _sample(self, n: int, seed: int) -> np.ndarray:
        _seed_frameworks(seed)
        return as_array(self.model.sample(n))

    @property
    def parameter_count(self) -> int | None:
        """Of the PyTorch modules that the model is or holds; unknown for other frameworks."""
        if (torch := sys.modules.get("torch")) is None:
            return None
        parts = [self.model, *getattr(self.model, "__dict__", {}).values()]
        modules = torch.nn.ModuleList(part for part in parts if isinstance(part, torch.nn.Module))
        return sum(parameter.numel() for parameter in modules.parameters()) or None


@cache
def as_generator(kind: type) -> type[Generator[Any]]:
    """The class itself if it is a Generator; otherwise one whose settings are its constructor's arguments."""
    if issubclass(kind, Generator):
        return kind
    parameters = inspect.signature(kind).parameters.values()
    fields: dict[str, Any] = {
        parameter.name: (Any, ... if parameter.default is parameter.empty else None)
        for parameter in parameters
        if parameter.name not in SUPPLIED
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    settings = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())
    config = create_model(f"{kind.__name__}Config", __config__=settings, **fields)
    return type(kind.__name__, (PlainGenerator,), {"wrapped": kind, "config_class": config})


def _seed_frameworks(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
