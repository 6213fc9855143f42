import math

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

from bench.models.generators.cotgan import CotGAN, CotGANConfig, Critic, causal_costs, martingale_penalty
from bench.models.layers.sinkhorn import transport_cost
from bench.models.training.batches import Batches


def logarithmic_sinkhorn(cost, epsilon, iterations):
    share, v = -math.log(len(cost)), torch.zeros_like(cost[0])
    for _ in range(iterations):
        u = epsilon * (share - ((v - cost) / epsilon).logsumexp(1, keepdim=True))
        v = epsilon * (share - ((u - cost) / epsilon).logsumexp(0))
    return (((u + v - cost) / epsilon).exp() * cost).sum()


@pytest.mark.parametrize(("features", "count"), [(7, 20_871), (28, 28_284)])
def test_paper_size(features, count):
    model = CotGAN(profile="paper", steps=1).fit(np.zeros((2, 3, features), np.float32))
    assert model.parameter_count == count


@pytest.mark.parametrize(("epsilon", "iterations"), [(1, 2), (0.3, 10), (100, 100), (1e-3, 100)])
def test_sinkhorn_and_its_gradient_match_the_logarithmic_iteration(epsilon, iterations):
    torch.manual_seed(0)
    costs = (3 * torch.randn(2, 8, 8, dtype=torch.float64)).requires_grad_()
    fast = transport_cost(costs, epsilon, iterations)
    plain = torch.stack([logarithmic_sinkhorn(cost, epsilon, iterations) for cost in costs])
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(values[0] - values[1], costs) for values in (fast, plain))
    )


def test_sinkhorn_lies_between_the_best_assignment_and_the_mean_cost():
    cost = np.random.default_rng(0).random((6, 6))
    sharp, blurred = (
        transport_cost(torch.tensor(cost[None]), epsilon, 500).item() for epsilon in (0.01, 1e6)
    )
    assert sharp == pytest.approx(cost[linear_sum_assignment(cost)].mean(), abs=0.005)
    assert blurred == pytest.approx(cost.mean())


def test_a_cost_pairs_the_first_windows_increments_with_the_seconds_past():
    torch.manual_seed(0)
    (a, b), (martingale, test) = torch.randn(2, 3, 5, 2), torch.randn(2, 3, 4, 5)
    causal = sum(test[2, :, t] @ (martingale[0, :, t + 1] - martingale[0, :, t]) for t in range(4))
    expected = 0.5 * (a[0] - b[2]).square().sum() + causal / 4
    torch.testing.assert_close(causal_costs(a, b, martingale, test, 0.5)[0, 2], expected)


def test_the_martingale_penalty_counts_drift_alone():
    ramp = torch.arange(4.0).view(1, 1, 4)
    assert martingale_penalty(torch.cat([ramp, -ramp])) == 0
    assert martingale_penalty(ramp.expand(2, 3, 4)).item() == pytest.approx(3 * 3 / 4 / 1.25**0.5, rel=1e-5)


def test_a_critic_in_training_sees_neither_the_future_nor_other_windows():
    torch.manual_seed(0)
    critic, windows = Critic(CotGANConfig(), 3).train(), torch.randn(2, 8, 3)
    changed = windows.clone()
    changed[1, 5] += 1
    moved = (critic(changed) - critic(windows)).abs().amax(1) > 1e-6
    assert moved.tolist() == [[False] * 8, [False] * 5 + [True] * 3]


def test_one_pass_gives_each_player_the_gradient_of_its_own_loss():
    torch.manual_seed(0)
    real = torch.rand(1, 5, 2)
    model = CotGAN(profile="quick", steps=1, batch_size=4).fit(real.numpy())
    source, critics = (
        [weight for weight in part.parameters() if weight.requires_grad] for part in model.network.values()
    )
    torch.manual_seed(1)
    divergence, penalty = model.divergence(real.repeat(8, 1, 1), model.network.source(8))
    expected = torch.autograd.grad(divergence, source, retain_graph=True)
    expected += torch.autograd.grad(penalty - divergence, critics)

    found = []
    model.descend = lambda name, loss, rate: found.extend(torch.autograd.grad(loss, source + critics))
    torch.manual_seed(1)
    model.update(Batches(1, real.__getitem__, 0, "cpu"), 0, 0.0)
    torch.testing.assert_close(found, list(expected))
