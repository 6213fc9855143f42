"""Every built-in generator by name. Each is imported only when selected."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from .base import Generator


class Entry(NamedTuple):
    target: str
    label: str
    summary: str
    role: Literal["paper", "ours", "control"] = "paper"
    settings: Mapping[str, Any] = {}

    def load(self) -> "type[Generator[Any]]":
        module, class_name = self.target.split(":")
        return getattr(import_module(f".generators.{module}", __package__), class_name)


def _ablation(change: str, summary: str, **settings: Any) -> Entry:
    return Entry("stdiffusion:STDiffusion", f"STDiffusion {change}", summary, settings=settings)


MODELS = {
    "stdiffusion": Entry("stdiffusion:STDiffusion", "STDiffusion", "Ma and Huang, ICDM 2025"),
    "diffusion-ts": Entry("diffusion_ts:DiffusionTS", "Diffusion-TS", "Yuan and Qiao, ICLR 2024"),
    "timegan": Entry("timegan:TimeGAN", "TimeGAN", "Yoon et al., NeurIPS 2019"),
    "timevae": Entry("timevae:TimeVAE", "TimeVAE", "Desai et al., 2021"),
    "kovae": Entry("kovae:KoVAE", "KoVAE", "Naiman et al., ICLR 2024"),
    "diffwave": Entry("diffwave:DiffWave", "DiffWave", "Kong et al., ICLR 2021"),
    "cotgan": Entry("cotgan:CotGAN", "COT-GAN", "Xu et al., NeurIPS 2020"),
    "flow": Entry("flow:Flow", "Flow", "flow matching from the fitted Gaussian; not from the paper", "ours"),
}
ABLATIONS = {
    "stdiffusion-no-lma": _ablation("w/o LMA", "one fixed moving average of 3", learn_average=False),
    "stdiffusion-no-wavelet": _ablation("w/o learnable wavelet", "fixed db3", wavelet="fixed"),
    "stdiffusion-no-correction": _ablation("w/o correction", "no cross-attention", correction=False),
    "stdiffusion-split-wavelet": _ablation("split wavelet", "a filter for each direction", wavelet="split"),
}
CONTROLS = {
    "real": Entry("controls:Redraw", "Real", "the windows scored against, redrawn: the floor", "control"),
    "copy": Entry("controls:Redraw", "Copy", "the training windows, redrawn", "control"),
    "gaussian": Entry("controls:Gaussian", "Gaussian", "a Gaussian fitted to whole windows", "control"),
}
GENERATORS = MODELS | ABLATIONS | CONTROLS
