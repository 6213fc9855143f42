"""KoVAE (Naiman et al., ICLR 2024): a sequential VAE whose prior is pulled towards linear dynamics."""

import math
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..base import Profile, Shape
from ..layers.recurrent import FUSED
from ..neural import NeuralConfig, NeuralGenerator
from ..training.sizing import level_budget


class KoVAEConfig(NeuralConfig):
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 7e-4
    cell: Literal["gru", "lstm"] = "gru"
    """Of the encoder and the decoder."""
    hidden: PositiveInt = 20
    layers: PositiveInt = 3
    latent: PositiveInt = 16
    prior_hidden: PositiveInt = 20
    kl_weight: PositiveFloat = 0.009
    koopman_weight: NonNegativeFloat = 0.03


def koopman_error(paths: Tensor) -> Tensor:
    """How far (batch, length, latent) is from its best linear one-step forecast, over that forecast's norm."""
    past, future = paths[:, :-1].flatten(0, 1).double(), paths[:, 1:].flatten(0, 1).double()
    # Far too small a ridge to change the fit, but it makes one exist with fewer rows than columns.
    ridge = 1e-9 * torch.eye(paths.shape[2], dtype=past.dtype, device=past.device)
    forecast = past @ torch.linalg.solve_ex(past.T @ past + ridge, past.T @ future).result
    return ((forecast - future).square().mean() / forecast.norm()).to(paths.dtype)


def _draw(gaussian: Tensor, noise: Tensor) -> Tensor:
    """`gaussian` holds means, then log-variances, along its last axis."""
    mean, log_variance = gaussian.chunk(2, -1)
    return torch.addcmul(mean, (log_variance / 2).exp(), noise)


def kl_divergence(posterior: Tensor, prior: Tensor) -> Tensor:
    """Summed over everything. Each argument holds means, then log-variances, along its last axis."""
    (mean, log_variance), (prior_mean, prior_log_variance) = posterior.chunk(2, -1), prior.chunk(2, -1)
    log_ratio = log_variance - prior_log_variance
    distance = (mean - prior_mean).square() * (-prior_log_variance).exp()
    return (log_ratio.exp() - log_ratio + distance - 1).sum() / 2


class Prior(nn.Module):
    """Runs on its own samples, in training too: it never sees the posterior's."""

    def __init__(self, latent: int, hidden: int) -> None:
        super().__init__()
        self.cell = nn.GRUCell(latent, hidden)
        self.gaussian = nn.Linear(hidden, 2 * latent)

    def forward(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, length, latent): a path of that shape, and the Gaussian that each step came from."""
        state, path, gaussians = None, [torch.zeros_like(noise[:, 0])], []
        for step_noise in noise.unbind(1):
            state = self.cell(path[-1], state)
            gaussians.append(self.gaussian(state))
            path.append(_draw(gaussians[-1], step_noise))
        return torch.stack(path[1:], 1), torch.stack(gaussians, 1)


class Network(nn.Module):
    def __init__(self, config: KoVAEConfig, features: int) -> None:
        super().__init__()
        self.latent = config.latent
        self.encoder, self.decoder = (
            FUSED[config.cell](inputs, config.hidden, config.layers, batch_first=True, bidirectional=True)
            for inputs in (features, config.latent)
        )
        self.norm = nn.BatchNorm1d(2 * config.hidden)
        self.posterior = nn.Linear(2 * config.hidden, 2 * config.latent)
        self.prior = Prior(config.latent, config.prior_hidden)
        self.output = nn.Linear(2 * config.hidden, features)
        self.squash = nn.Sigmoid() if config.scaling == "unit" else nn.Identity()

    def decode(self, paths: Tensor) -> Tensor:
        return self.squash(self.output(self.decoder(paths)[0]))

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The reconstruction error and the KL divergence per window, and the Koopman term."""
        states = self.encoder(windows)[0]
        posterior = self.posterior(self.norm(states.flatten(0, 1))).float().unflatten(0, windows.shape[:2])
        noise, prior_noise = torch.randn(2, *windows.shape[:2], self.latent, device=windows.device)
        paths, prior = self.prior(prior_noise)
        error = (windows - self.decode(_draw(posterior, noise))).square().sum()
        return error / len(windows), kl_divergence(posterior, prior) / len(windows), koopman_error(paths)


class KoVAE(NeuralGenerator[KoVAEConfig]):
    config_class = KoVAEConfig

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        if profile == "paper":
            weights = {"kl_weight": 0.007, "koopman_weight": 0.005} if dataset == "sines" else {}
            return {"steps": 600 * math.ceil(shape.windows / 64), **weights}
        quick = profile == "quick"
        return {
            **level_budget(shape, *((250, 32) if quick else (10_000, 64)), feature_cost=0.012),
            "cell": "lstm",
            "hidden": 32 if quick else 64,
            "layers": 1,
            "latent": min(max(8, shape.features), 32),
            "prior_hidden": 16,
            "kl_weight": 0.2 if quick else 0.06,
            "scaling": "normal-scores",
            "optimizer": "muon",
            "learning_rate": 2e-2 if quick else 8e-3,
            "rate_schedule": "linear",
        }

    def build(self, length: int, features: int) -> nn.Module:
        if length < 2:
            raise ValueError("KoVAE learns from one step to the next: use windows of length 2 or more.")
        return Network(self.config, features)

    def loss(self, batch: Tensor) -> Tensor:
        error, divergence, koopman = self.network(batch)
        return error + self.config.kl_weight * divergence + self.config.koopman_weight * koopman

    def generate(self, n: int) -> Tensor:
        paths, _ = self.network.prior(
            torch.randn(n, self.shape.length, self.config.latent, device=self.device)
        )
        return self.network.decode(paths)
