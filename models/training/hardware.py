"""Seeding, precision and synchronisation, for a CPU or one GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Seed PyTorch for the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[] if device == "cpu" else [torch.device(device)]):
        torch.manual_seed(seed)
        # Decayed gradients and saturated gates reach denormal numbers, which CPUs handle very slowly.
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


def fastest_precision(device: str) -> Literal["float32", "bfloat16"]:
    """bfloat16 only with instructions for it: emulated, it is several times slower than float32."""
    if device == "cpu":
        native = torch.cpu._is_avx512_bf16_supported()
    else:
        # A cluster's login node plans for GPUs that it cannot see.
        native = not torch.cuda.is_available() or torch.cuda.get_device_capability(device) >= (8, 0)
    return "bfloat16" if native else "float32"


def autocast(device: str, precision: str) -> torch.autocast:
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=precision == "bfloat16")


def random_state(device: str) -> torch.Tensor:
    return torch.get_rng_state() if device == "cpu" else torch.cuda.get_rng_state(device)


def set_random_state(state: torch.Tensor, device: str) -> None:
    if device == "cpu":
        torch.set_rng_state(state)
    else:
        torch.cuda.set_rng_state(state, device)
