"""The one training loop: the clock, progress, weight averaging, checkpoints and the check of the loss."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from .batches import Batches
from .checkpoints import resume_checkpoint, write_checkpoint

if TYPE_CHECKING:
    from .trainable import Trainable

# Reading the loss makes a GPU wait, so it is looked at by the clock and not at every step.
CHECK_SECONDS = 0.5


class Trainer:
    def __init__(self, model: "Trainable[Any]", batches: Batches) -> None:
        self.model, self.batches = model, batches
        self.step = 0
        self.average: list[torch.Tensor] = []
        self.started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return self.model.resumed_seconds + time.perf_counter() - self.started

    @property
    def progress(self) -> float:
        config = self.model.config
        if config.minutes is None:
            return self.step / config.steps
        return self.seconds / (60 * config.minutes) if self.step else 0.0

    def run(self) -> None:
        model, checkpoint = self.model, self.model.supervision.checkpoint
        model.resumed_seconds = 0.0
        if state := resume_checkpoint(checkpoint, model.device):
            self._resume(state)
        model.network.train()
        if model.config.compile:
            model.network.compile(mode="default" if model.device == "cpu" else "reduce-overhead")
        losses = torch.zeros((), device=model.device)
        checked = saved = self.seconds
        while (progress := self.progress) < 1 and not model.stopped_early:
            losses += model.update(self.batches, self.step, progress).detach()
            self.step += 1
            self._update_average(progress)
            if self.seconds - checked >= CHECK_SECONDS:
                checked = self.seconds
                self._check(losses)
                model.supervision.on_progress(progress)
                if checkpoint is not None and checked - saved >= model.supervision.checkpoint_seconds:
                    saved = checked
                    self._save(checkpoint)
        self._check(losses)
        with torch.no_grad():
            for parameter, averaged in zip(model.network.parameters(), self.average, strict=False):
                parameter.copy_(averaged)

    def _check(self, losses: torch.Tensor) -> None:
        if not losses.isfinite():
            raise FloatingPointError(f"The training loss was no longer finite by step {self.step}.")
        losses.zero_()

    @torch.no_grad()
    def _update_average(self, progress: float) -> None:
        decay = self.model.average_decay(self.step, progress)
        if decay is None:
            return
        parameters = list(self.model.network.parameters())
        if self.average:
            torch._foreach_lerp_(self.average, parameters, 1 - decay)
        else:
            self.average = [parameter.clone() for parameter in parameters]

    def _save(self, path: Path) -> None:
        state = {
            "step": self.step,
            "seconds": self.seconds,
            "drawn": self.batches.drawn,
            "average": self.average,
            "network": self.model.network.state_dict(),
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self.model.optimizers.items()},
        }
        write_checkpoint(path, state, self.model.device)

    def _resume(self, state: dict[str, Any]) -> None:
        model = self.model
        self.step, model.resumed_seconds = state["step"], state["seconds"]
        self.batches.drawn = state["drawn"]
        self.average = [tensor.to(model.device) for tensor in state["average"]]
        model.network.load_state_dict(state["network"])
        for name, optimizer in model.optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
