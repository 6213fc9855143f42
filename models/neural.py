"""The base of every PyTorch generator: subclass it to get the trainer, budgets and resuming."""

import time
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from .base import Config, Generator, Profile, Shape, Windows, spread_subset
from .training.batches import Batches
from .training.calibration import Calibration
from .training.checkpoints import resume_checkpoint, write_checkpoint
from .training.hardware import autocast, fastest_precision, seeded
from .training.muon import MOMENTUM, Muon
from .training.scaling import SCALINGS, Scaling, ScalingName
from .training.trainer import Trainer

WARM_UP = 0.03


class NeuralConfig(Config):
    steps: PositiveInt = 2000
    minutes: PositiveFloat | None = None
    """Wall time to train for, in place of `steps`."""
    batch_size: PositiveInt = 128
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: NonNegativeFloat = 0.0
    rate_schedule: Literal["constant", "linear", "stepped"] = "constant"
    """`linear` warms up, then falls to zero; `stepped` falls tenfold at 75% and at 90% of the budget."""
    clip_norm: PositiveFloat | None = None
    scaling: ScalingName = "unit"
    calibration_windows: NonNegativeInt = 0
    """Samples drawn after training to fit each feature's map onto the data's quantiles; 0 fits none."""
    precision: Literal["float32", "bfloat16", "auto"] = "float32"
    """`auto` is mixed bfloat16 where the hardware is fast at it, and float32 elsewhere."""
    compile: bool = False
    """Pass the network through `torch.compile` (with CUDA graphs on a GPU) for training."""


NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)


class NeuralGenerator(Generator[NeuralConfigT]):
    """Supply `build`, `generate` and either `loss` or, for several optimisers, `update`.

    Batches and generated windows are (batch, length, features) on the scale that `config.scaling` names.
    Draw randomness from PyTorch's global generator, and keep whatever changes during training in the
    network's parameters and buffers or in the optimisers: a checkpoint holds nothing else.
    """

    config_class: ClassVar[type[Config]] = NeuralConfig
    steps_per_chunk: ClassVar[int] = 256 * 24
    """Time steps (windows x length) generated at once on a CPU, where small chunks stay in cache."""

    redrawn = 0
    """Windows that `generate` threw away for the current samples."""

    network: Any
    scaling: Scaling
    calibration: Calibration | None
    optimizers: dict[str, torch.optim.Optimizer]

    @abstractmethod
    def build(self, length: int, features: int) -> nn.Module:
        """Every network of the model, untrained, as one module. It becomes `self.network`."""

    @abstractmethod
    def generate(self, n: int) -> Tensor:
        """Draw n windows, in evaluation mode and without gradients."""

    def loss(self, batch: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define loss(batch) or update(...).")

    def prepare(self, windows: Tensor) -> None:
        """Fill the network's buffers from the training windows (an even subset of very many)."""

    def calibrate(self) -> None:
        """Learn from the trained model's own samples, in evaluation mode and without gradients."""
        if self.calibration is not None:
            chunks = torch.arange(self.config.calibration_windows).split(self._chunk_size)
            self.calibration.fit_samples(self.generate(len(chunk)).float() for chunk in chunks)

    def encode(self, batch: Tensor) -> Tensor:
        """A fixed map from scaled windows to what `loss` takes; computed once where the data fit memory."""
        return batch

    def make_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return {"main": self.make_optimizer(self.network.parameters())}

    def update(self, batches: Batches, step: int, progress: float) -> Tensor:
        """Take one step, `progress` of the way through the budget, and return its loss."""
        with self.autocast():
            loss = self.loss(batches.draw(self.config.batch_size))
        self.descend("main", loss, self.rate_factor(progress))
        return loss

    def average_decay(self, step: int, progress: float) -> float | None:
        """Decay of the weight average that ends up sampling: 0 copies, None leaves it out this step."""
        return None

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        steps = cls.config_class.model_fields["steps"].default
        return {"steps": {"quick": max(1, steps // 20), "standard": steps, "paper": steps * 10}[profile]}

    def resolve(self, shape: Shape) -> NeuralConfigT:
        config = super().resolve(shape)
        if config.precision == "auto":
            return config.model_copy(update={"precision": fastest_precision(self.device)})
        return config

    def warm_up(self) -> None:
        # The first optimiser imports PyTorch's compiler, and the first tensor starts CUDA: seconds each.
        torch.optim.Adam([torch.zeros(1, device=self.device)]).zero_grad()

    def autocast(self) -> torch.autocast:
        return autocast(self.device, self.config.precision)

    def make_optimizer(
        self, parameters: Iterable[nn.Parameter], momentum: float = MOMENTUM, **changes: Any
    ) -> torch.optim.Optimizer:
        """The config's optimiser over these parameters; `changes` override its arguments.

        `momentum` is Muon's, for the matrices; adversarial training needs less than the default.
        """
        config = self.config
        arguments: dict[str, Any] = {
            "lr": config.learning_rate,
            "betas": config.betas,
            "weight_decay": config.weight_decay,
        }
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        if config.optimizer == "muon":
            return Muon(trained, momentum, **(arguments | changes))
        return torch.optim.Adam(trained, fused=True, **(arguments | changes))

    def rate_factor(self, progress: float) -> float:
        if self.config.rate_schedule == "linear":
            return min(0.1 + 0.9 * progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        if self.config.rate_schedule == "stepped":
            return 0.1 ** ((progress >= 0.75) + (progress >= 0.9))
        return 1.0

    def descend(self, name: str, loss: Tensor, rate_factor: float = 1.0) -> None:
        """Step the named optimiser down `loss`; other parameters get no gradient."""
        self.optimizers[name].zero_grad()
        loss.backward(inputs=_parameters_of(self.optimizers[name]))
        self.apply_gradients(name, rate_factor)

    def apply_gradients(self, name: str, rate_factor: float = 1.0) -> None:
        """Clip the gradients that the named optimiser's parameters hold, and step it."""
        optimizer = self.optimizers[name]
        if self.config.clip_norm is not None:
            nn.utils.clip_grad_norm_(_parameters_of(optimizer), self.config.clip_norm, foreach=True)
        for group in optimizer.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * rate_factor
        optimizer.step()

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters() if parameter.requires_grad)

    def state(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._modules().state_dict().items()}

    def _modules(self) -> nn.Module:
        modules = nn.ModuleDict({"network": self.network, "scaling": self.scaling})
        modules.add_module("calibration", self.calibration)
        return modules

    @property
    def _chunk_size(self) -> int:
        return max(1, self.steps_per_chunk * (1 if self.device == "cpu" else 32) // self.shape.length)

    def _assemble(self) -> None:
        self.network = self.build(self.shape.length, self.shape.features).to(self.device)
        self.scaling = SCALINGS[self.config.scaling](self.shape.features).to(self.device)
        calibrated = self.config.calibration_windows > 0
        self.calibration = Calibration(self.shape.features).to(self.device) if calibrated else None

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        with seeded(self.seed, self.device):
            self._assemble()
        self._modules().load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def _fit(self, windows: Windows) -> None:
        with seeded(self.seed, self.device):
            self._assemble()
            batches = self._prepare_batches(windows)
            self.optimizers = self.make_optimizers()
            Trainer(self, batches).run()
        self.optimizers = {}
        self.network.eval()
        # Seeded afresh, so that a resumed fit calibrates as an unbroken one does.
        with torch.no_grad(), seeded(self.seed, self.device):
            self.calibrate()

    @torch.no_grad()
    def _prepare_batches(self, windows: Windows) -> Batches:
        def on_device(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, dtype=torch.float32, device=self.device)

        subset = on_device(spread_subset(windows))
        self.scaling.fit(subset)
        subset = self.scaling(subset)
        self.prepare(subset)
        if self.calibration is not None:
            self.calibration.data.fit(subset)
        if len(subset) == len(windows):
            encoded = self.encode(subset)
            return Batches(len(windows), encoded.__getitem__, self.seed, self.device)

        def fetch(index: Tensor) -> Tensor:
            return self.encode(self.scaling(on_device(windows[index.numpy()])))

        return Batches(len(windows), fetch, self.seed, "cpu")

    @torch.no_grad()
    def _sample(self, n: int, seed: int) -> np.ndarray:
        chunk, supervision = self._chunk_size, self.supervision
        samples = torch.empty(n, self.shape.length, self.shape.features)
        self.network.eval()
        self.statistics, self.redrawn, self.resumed_seconds = {}, 0, 0.0
        done, started = 0, time.perf_counter()
        with seeded(seed, self.device):
            if (state := resume_checkpoint(supervision.checkpoint, self.device)) is not None:
                done, self.redrawn, self.resumed_seconds = (
                    len(state["made"]),
                    state["redrawn"],
                    state["seconds"],
                )
                samples[:done] = state["made"]
            saved = started
            for start in range(done, n, chunk):
                samples[start : start + chunk] = self._finished(self.generate(min(chunk, n - start)).float())
                now = time.perf_counter()
                if supervision.checkpoint and now - saved >= supervision.checkpoint_seconds:
                    saved, seconds = now, self.resumed_seconds + now - started
                    state = {
                        "made": samples[: start + chunk].clone(),
                        "redrawn": self.redrawn,
                        "seconds": seconds,
                    }
                    write_checkpoint(supervision.checkpoint, state, self.device)
                supervision.on_progress(min(1.0, (start + chunk) / n))
        return samples.numpy()

    def _finished(self, generated: Tensor) -> Tensor:
        """From the network's scale to [0, 1]."""
        return self.scaling.inverse(generated if self.calibration is None else self.calibration(generated))


def _parameters_of(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
