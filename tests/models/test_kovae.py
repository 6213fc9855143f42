import numpy as np
import pytest
import torch
from scipy.linalg import lstsq
from torch.distributions import Normal

from bench.models.base import Shape
from bench.models.generators.kovae import KoVAE, Prior, kl_divergence, koopman_error


@pytest.mark.parametrize(("features", "count"), [(7, 42_431), (28, 45_812)])
def test_paper_size(features, count):
    model = KoVAE(profile="paper", steps=1).fit(np.zeros((2, 3, features), np.float32))
    assert model.parameter_count == count


@pytest.mark.parametrize(("dataset", "weights"), [("sines", (0.007, 0.005)), ("etth1", (0.009, 0.03))])
def test_paper_weights_and_epochs(dataset, weights):
    config = KoVAE(profile="paper", dataset=dataset).resolve(Shape(65, 24, 5))
    assert (config.kl_weight, config.koopman_weight, config.steps) == (*weights, 1200)


def test_koopman_term_matches_scipys_least_squares():
    paths = np.random.default_rng(0).normal(size=(6, 9, 4)).cumsum(1)
    past, future = paths[:, :-1].reshape(-1, 4), paths[:, 1:].reshape(-1, 4)
    forecast = past @ lstsq(past, future)[0]
    expected = ((forecast - future) ** 2).mean() / np.linalg.norm(forecast)
    assert koopman_error(torch.tensor(paths)).item() == pytest.approx(expected)


def test_koopman_term_is_zero_for_linear_dynamics_and_for_too_few_rows():
    torch.manual_seed(0)
    start, matrix = torch.randn(5, 3), torch.randn(3, 3) / 2
    assert koopman_error(torch.stack([start @ matrix.matrix_power(t) for t in range(6)], 1)) < 1e-9
    assert koopman_error(torch.randn(1, 3, 16)) < 1e-9


def test_kl_divergence_matches_pytorchs():
    torch.manual_seed(0)
    pair = torch.randn(2, 3, 5, 8)
    normals = [Normal(gaussian[..., :4], gaussian[..., 4:].exp().sqrt()) for gaussian in pair]
    torch.testing.assert_close(kl_divergence(*pair), torch.distributions.kl_divergence(*normals).sum())


def test_the_prior_draws_each_step_from_a_gaussian_of_its_own_past():
    prior, noise = Prior(3, 5), torch.randn(2, 6, 3)
    rollouts, gaussians = prior(noise)
    mean, log_variance = gaussians.chunk(2, -1)
    torch.testing.assert_close(rollouts, mean + (log_variance / 2).exp() * noise)
    noise[:, 3] += 1
    changed = (prior(noise)[1] != gaussians).any(dim=(0, 2))
    assert changed.tolist() == [False] * 4 + [True] * 2


def test_sampling_noise_takes_the_covariance_of_the_priors_errors():
    torch.manual_seed(0)
    model = KoVAE(profile="quick", steps=1, latent=2, noise_momentum=0.2).fit(np.zeros((2, 2, 1), np.float32))
    covariance = torch.tensor([[1.0, -0.8], [-0.8, 2.0]])
    errors = torch.randn(20_000, 2, 2) @ torch.linalg.cholesky(covariance).T
    prior = torch.tensor([3.0, 3.0, 2.0, 2.0]).expand(20_000, 2, 4)
    for _ in range(30):
        model.network.follow_errors(3 + torch.e * errors, prior)
    drawn = []
    model.network.prior.register_forward_pre_hook(lambda module, inputs: drawn.append(inputs[0]))
    model.generate(20_000)
    torch.testing.assert_close(drawn[0][:, 1].T.cov(), covariance, atol=0.1, rtol=0)
