"""Random numbers that follow from identity, never from running order."""

from zlib import crc32

import numpy as np


def generator(seed: int, trial: int, purpose: str) -> np.random.Generator:
    """An independent stream for one purpose within one trial."""
    return np.random.default_rng([crc32(purpose.encode()), trial, seed % 2**64])
