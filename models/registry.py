"""Every built-in model by name. Each is imported only when selected."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from .base import Learner


class Entry(NamedTuple):
    target: str
    label: str
    summary: str
    role: Literal["paper", "ours", "control"] = "paper"
    settings: Mapping[str, Any] = {}
    folder: str = "generators"

    def load(self) -> "type[Learner[Any]]":
        module, class_name = self.target.split(":")
        return getattr(import_module(f".{self.folder}.{module}", __package__), class_name)


def _ablation(change: str, summary: str, **settings: Any) -> Entry:
    return Entry("stdiffusion:STDiffusion", f"STDiffusion {change}", summary, settings=settings)


def _with_and_without_lma(name: str, target: str, label: str, summary: str) -> dict[str, Entry]:
    plain = Entry(target, label, summary, folder="forecasters")
    return {
        name: plain,
        f"{name}-lma": plain._replace(label=f"{label} + LMA", settings={"learn_average": True}),
    }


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
FORECASTERS = {
    **_with_and_without_lma("autoformer", "autoformer:Autoformer", "Autoformer", "Wu et al., NeurIPS 2021"),
    **_with_and_without_lma("fedformer", "fedformer:Fedformer", "FEDformer", "Zhou et al., ICML 2022"),
    "last-value": Entry("base:LastValue", "Last value", "repeats it", "control", folder="forecasters"),
}
BUILT_IN = GENERATORS | FORECASTERS
