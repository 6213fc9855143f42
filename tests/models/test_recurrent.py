import pytest
import torch

from bench.models.layers.noise import hold_first_step
from bench.models.layers.recurrent import ClassicGRU, Recurrent


def step_by_step(layer, sequence):
    state, states = sequence.new_zeros(sequence.shape[1], len(layer.bias)), []
    for step in sequence:
        reset, keep = (
            (torch.cat([step, state], 1) @ layer.gate_weight + layer.gate_bias).sigmoid().chunk(2, 1)
        )
        candidate = (torch.cat([step, reset * state], 1) @ layer.weight + layer.bias).tanh()
        state = keep * state + (1 - keep) * candidate
        states.append(state)
    return torch.stack(states)


@pytest.mark.parametrize("length", [1, 7])
def test_classic_gru_and_its_gradients_match_the_equations(length):
    torch.manual_seed(0)
    layer = ClassicGRU(3, 5).double()
    sequence = torch.randn(length, 4, 3, dtype=torch.float64, requires_grad=True)
    direction = torch.randn(length, 4, 5, dtype=torch.float64)
    inputs = [sequence, *layer.parameters()]
    fast, plain = layer(sequence), step_by_step(layer, sequence)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(out, inputs, direction) for out in (fast, plain)))


@pytest.mark.parametrize("cell", ["classic-gru", "gru", "lstm"])
def test_a_change_reaches_only_its_own_window_from_its_own_step_on(cell):
    torch.manual_seed(0)
    stack, sequence = Recurrent(cell, 3, 8, 2, 4), torch.randn(2, 6, 3)
    changed = sequence.clone()
    changed[1, 3] += 1
    moved = (stack(changed) - stack(sequence)).abs().amax(2) > 1e-6
    assert moved.tolist() == [[False] * 6, [False] * 3 + [True] * 3]


@pytest.mark.parametrize(("width", "expected"), [(0, [[0, 1, 2], [3, 4, 5]]), (2, [[0, 1, 2], [3, 1, 2]])])
def test_held_noise_repeats_only_the_last_values(width, expected):
    assert hold_first_step(torch.arange(6).view(1, 2, 3), width).tolist() == [expected]
