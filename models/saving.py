"""A fitted model as one .npz archive: its arrays and a JSON header. Nothing in it is pickled."""

import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from .base import Learner, Shape
from .registry import GENERATORS

HEADER = "__header__"


def write_generator(generator: Learner[Any], file: IO[bytes]) -> None:
    name = type(generator).__name__
    if not generator.storable:
        raise ValueError(f"{name} cannot be saved. Subclass NeuralGenerator to get saving and loading.")
    if not hasattr(generator, "shape"):
        raise ValueError("Call fit before saving.")
    header = {
        "class": name,
        "version": generator.version,
        "profile": generator.profile,
        "seed": generator.seed,
        "shape": generator.shape,
        "config": generator.config.model_dump(mode="json"),
    }
    np.savez(file, allow_pickle=False, **{HEADER: np.array(json.dumps(header))}, **generator.state())


def read_generator(path: Path, kind: type[Learner[Any]] | None, device: str) -> Learner[Any]:
    """`kind` is needed for a class that is not built in: a file never chooses code to run."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            state = dict(archive)
        header = json.loads(str(state.pop(HEADER)))
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or is not a saved generator.") from error
    kind = kind or _built_in(header["class"], path)
    if (kind.__name__, kind.version) != (header["class"], header["version"]):
        raise ValueError(
            f"{path} holds version {header['version']} of {header['class']}, "
            f"not version {kind.version} of {kind.__name__}."
        )
    generator = kind(profile=header["profile"], seed=header["seed"], device=device, **header["config"])
    generator.restore(Shape(*header["shape"]), header["config"], state)
    return generator


def _built_in(class_name: str, path: Path) -> type[Learner[Any]]:
    for entry in GENERATORS.values():
        if entry.target.endswith(f":{class_name}"):
            return entry.load()
    raise ValueError(f"{path} holds a {class_name}, which is not built in. Name its class with model=.")
