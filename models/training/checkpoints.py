"""Tensors and numbers on disk together with the random state, so that work goes on as if unbroken."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from .hardware import random_state, set_random_state


def write_checkpoint(path: Path, state: dict[str, Any], device: str) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        torch.save(state | {"device": torch.device(device).type, "random": random_state(device)}, file)
    partial.replace(path)


def resume_checkpoint(path: Path | None, device: str) -> dict[str, Any] | None:
    """Restore the random state and return the rest. None if there is no whole checkpoint."""
    if path is None or not _is_whole(path):
        return None
    state = torch.load(path, map_location="cpu", weights_only=True)
    # A CPU's random state means nothing to a GPU, which then goes on from the seed.
    if state["device"] == torch.device(device).type:
        set_random_state(state["random"], device)
    return state


def _is_whole(checkpoint: Path) -> bool:
    """torch.load does not verify its archive's checksums, so a damaged file is caught here."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (FileNotFoundError, zipfile.BadZipFile):
        return False
