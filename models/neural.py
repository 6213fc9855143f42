"""The base of every PyTorch generator: subclass it to get the trainer, budgets and resuming."""

import time
from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from .base import Config, Generator, Profile, Shape, Windows, spread_subset
from .training.batches import Batches
from .training.calibration import Calibration
from .training.checkpoints import resume_checkpoint, write_checkpoint
from .training.hardware import seeded
from .training.scaling import SCALINGS, Scaling, ScalingName
from .training.trainable import Trainable, TrainingConfig


class NeuralConfig(TrainingConfig):
    scaling: ScalingName = "unit"
    calibration_windows: NonNegativeInt = 0
    """Samples drawn after training to fit each feature's map onto the data's quantiles; 0 fits none."""


NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)


class NeuralGenerator(Trainable[NeuralConfigT], Generator[NeuralConfigT]):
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

    scaling: Scaling
    calibration: Calibration | None

    @abstractmethod
    def generate(self, n: int) -> Tensor:
        """Draw n windows, in evaluation mode and without gradients."""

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

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        steps = cls.config_class.model_fields["steps"].default
        return {"steps": {"quick": max(1, steps // 20), "standard": steps, "paper": steps * 10}[profile]}

    def _modules(self) -> nn.Module:
        modules = super()._modules()
        modules.add_module("scaling", self.scaling)
        modules.add_module("calibration", self.calibration)
        return modules

    @property
    def _chunk_size(self) -> int:
        return max(1, self.steps_per_chunk * (1 if self.device == "cpu" else 32) // self.shape.length)

    def _assemble(self) -> None:
        super()._assemble()
        self.scaling = SCALINGS[self.config.scaling](self.shape.features).to(self.device)
        calibrated = self.config.calibration_windows > 0
        self.calibration = Calibration(self.shape.features).to(self.device) if calibrated else None

    def _fit(self, windows: Windows) -> None:
        with seeded(self.seed, self.device):
            self._assemble()
            self._train(self._prepare_batches(windows))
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
