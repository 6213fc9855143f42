"""Files that are either whole or absent."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np


def digest(value: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def checksum(array: np.ndarray) -> str:
    hashed = hashlib.sha256(str(array.shape).encode())
    hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:20]


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write beside `path` and rename. `durable` files also survive a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, record: dict[str, Any], *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(json.dumps(record, indent=1).encode())


def read_json(path: Path) -> dict[str, Any] | None:
    """None for a file that is absent or cut short."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_npy(path: Path, array: np.ndarray) -> None:
    with replacing(path) as file:
        np.save(file, array, allow_pickle=False)


def read_npy(path: Path, *, mapped: bool = False) -> np.ndarray | None:
    """None for a file that is absent or cut short."""
    try:
        return np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
    except (FileNotFoundError, EOFError, ValueError):
        return None
