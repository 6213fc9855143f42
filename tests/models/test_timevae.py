import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import conv1d, conv_transpose1d, pad

from bench.models.generators.timevae import Network, TimeVAE, TimeVAEConfig
from bench.models.layers.strided import Doubling, Halving


def network(**settings):
    torch.manual_seed(0)
    return Network(TimeVAEConfig(channels=(4, 4), latent=3, **settings), length=12, features=2)


@pytest.mark.parametrize(("features", "count"), [(7, 196_134), (28, 627_264)])
def test_paper_size(features, count):
    model = TimeVAE(profile="paper", steps=1).fit(np.zeros((2, 24, features), np.float32))
    assert model.parameter_count == count


@pytest.mark.parametrize(("length", "padding"), [(1, (1, 1)), (5, (1, 1)), (6, (0, 1))])
def test_strided_layers_match_pytorchs_convolutions(length, padding):
    torch.manual_seed(0)
    sequence, halving, doubling = torch.randn(2, length, 3), Halving(3, 4), Doubling(3, 4)
    halved = conv1d(pad(sequence.mT, padding), halving.weight, halving.bias, stride=2)
    doubled = conv_transpose1d(sequence.mT, doubling.weight, doubling.bias, stride=2)[..., :-1]
    torch.testing.assert_close(halving(sequence), halved.mT)
    torch.testing.assert_close(doubling(sequence), doubled.mT)


@torch.no_grad()
def test_the_trend_is_a_polynomial_of_its_degree_through_zero():
    curves = network(trend_degree=2).branches["trend"](torch.randn(5, 3)).transpose(0, 1).flatten(1)
    constant, _, square, cube = np.polynomial.polynomial.polyfit(np.arange(12) / 12, curves.numpy(), 3)
    np.testing.assert_allclose([constant, cube], 0, atol=1e-4)
    assert abs(square).max() > 0.05


@torch.no_grad()
def test_seasons_hold_for_their_steps_and_come_round_again():
    pattern = network(seasons=[(3, 2)]).branches["seasons"](torch.randn(5, 3))
    torch.testing.assert_close(pattern, pattern[:, [0, 0, 2, 2, 4, 4] * 2])
    assert (pattern[:, 0] != pattern[:, 2]).all()


def test_every_branch_adds_to_the_output():
    model = network(trend_degree=2, seasons=[(3, 2), (2, 1)])
    latent = torch.randn(5, 3)
    parts = [model.branches[name](latent) for name in ("level", "trend", "seasons", "residual")]
    torch.testing.assert_close(model.decode(latent), sum(parts))


def test_loss_terms_are_sums_and_average_over_features():
    model = network()
    windows = torch.rand(5, 12, 2)
    model.decode = lambda latent: windows + torch.tensor([1.0, 3.0])
    error, divergence = model(windows)
    mean, log_variance = model.posterior(windows)
    assert error.item() == pytest.approx(5 * 12 * (1 + 9 + 2**2))
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    torch.testing.assert_close(divergence, expected)


def test_the_fitted_gaussian_has_the_moments_of_the_posteriors_mixture():
    model = network()
    means = torch.tensor([[0.0, 0, 5], [2, -4, 5]])
    model.fit_latents(torch.stack([means, torch.full((2, 3), 0.25).log()]))
    assert model.latent_mean.tolist() == [1, -2, 5]
    expected = torch.tensor([[1.25, -2, 0], [-2, 4.25, 0], [0, 0, 0.25]])
    torch.testing.assert_close(model.latent_root @ model.latent_root.T, expected)


def test_a_dense_head_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="head=per-step"):
        TimeVAE(profile="paper").fit(np.zeros((2, 256, 50), np.float32))
