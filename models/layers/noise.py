"""The input of a recurrent generator."""

from torch import Tensor


def hold_first_step(noise: Tensor, width: int) -> Tensor:
    """Repeat the first step's last `width` values of (batch, length, values) at every later step, in place.

    A generator gets a window's level from them without having to remember it.
    """
    start = noise.shape[2] - width
    noise[:, 1:, start:] = noise[:, :1, start:]
    return noise
