"""One colour and one marker for each model. Figures also name them, so colour is never the only cue."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

REAL_DATA = "#9a9a9a"


class Look(NamedTuple):
    colour: str
    marker: str


# Okabe and Ito's colours, then the darker ones of Paul Tol's schemes.
BUILT_IN = {
    "stdiffusion": Look("#d55e00", "o"),
    "diffusion-ts": Look("#0072b2", "s"),
    "diffwave": Look("#56b4e9", "^"),
    "timegan": Look("#e69f00", "v"),
    "timevae": Look("#009e73", "D"),
    "kovae": Look("#882255", "P"),
    "cotgan": Look("#cc79a7", "X"),
    "flow": Look("#332288", "*"),
    "stdiffusion-no-lma": Look("#117733", "<"),
    "stdiffusion-no-wavelet": Look("#aa4499", ">"),
    "stdiffusion-no-correction": Look("#999933", "p"),
    "stdiffusion-split-wavelet": Look("#663333", "h"),
}
CONTROLS = {"real": Look("#000000", "_"), "copy": Look("#444455", "x"), "gaussian": Look("#666633", "+")}


def looks(models: Iterable[str]) -> dict[str, Look]:
    """Built-in models look the same in every report. Others take what those present leave free."""
    models = list(dict.fromkeys(models))
    fixed = BUILT_IN | CONTROLS
    spare = [look for name, look in BUILT_IN.items() if name not in models]
    # Past twelve models a colour must serve twice, and then it comes with another marker.
    colours, markers = zip(*BUILT_IN.values(), strict=True)
    shifted = [Look(colour, markers[i - shift]) for shift in (1, 2, 3) for i, colour in enumerate(colours)]
    free = cycle([*reversed(spare), *shifted])
    return {model: fixed.get(model) or next(free) for model in models}
