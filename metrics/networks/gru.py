"""Many small, independent GRUs computed as one, with a hand-written gradient.

The cell is TensorFlow's, as in TimeGAN's evaluation code (Yoon et al., 2019):

    (r, u) = sigmoid(W [h, x, 1]),   c = tanh(W_c [x, 1, r * h]),   h' = u * h + (1 - u) * c

A dense layer turns a state into one logit. Buffers are (step, network, unit, window), so every operation
runs along the windows, however few the units. A step keeps its rows in the order [h, x, 1, r * h]: each
product then reads one slice, biases included, and nothing is concatenated or allocated inside the scans.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input


class Shape(NamedTuple):
    length: int
    inputs: int
    hidden: int
    windows: int
    outputs: int
    """How many of the last steps give a logit."""

    @property
    def stored_values(self) -> int:
        """The size of one network's buffers."""
        return self.length * (self.inputs + 1 + 5 * self.hidden) * self.windows


class Weights(NamedTuple):
    """Each is (networks, units out, units in)."""

    gates: Tensor
    candidate: Tensor
    dense: Tensor
    dense_bias: Tensor


class _Step(NamedTuple):
    """Views of one step, made once: slicing a tensor costs as much as computing on it."""

    state: Tensor
    next_state: Tensor
    reset_state: Tensor
    gate_input: Tensor
    gate_input_t: Tensor
    candidate_input: Tensor
    candidate_input_t: Tensor
    gates: Tensor
    reset: Tensor
    update: Tensor
    candidate: Tensor


class Grus:
    """One network per random generator. `weights` are views of `flat`, and `gradients` of `flat_gradient`."""

    def __init__(
        self,
        shape: Shape,
        generators: Sequence[np.random.Generator],
        device: str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.shape = shape
        drawn = zip(*(_initial_weights(shape, rng) for rng in generators), strict=True)
        initial = [torch.tensor(np.stack(arrays), device=device, dtype=dtype) for arrays in drawn]
        self.flat, self.weights = _packed(initial)
        self.flat_gradient, self.gradients = _packed([torch.zeros_like(part) for part in initial])

        length, inputs, hidden, windows, outputs = shape
        rows = self.flat.new_zeros(length + 1, len(generators), 2 * hidden + inputs + 1, windows)
        rows[:, :, hidden + inputs] = 1
        self._inputs = rows[:-1, :, hidden : hidden + inputs].permute(1, 3, 0, 2).unbind()
        self._read_states = rows[-outputs:, :, :hidden]
        self._steps = [_step(rows[t], rows[t + 1], hidden) for t in range(length)]
        self._minus_one = self.flat.new_full((), -1)

    def load(self, network: int, windows: np.ndarray) -> None:
        """Give one network (count, length, inputs). Its columns past `count` keep what they held."""
        self._inputs[network][: len(windows)].copy_(torch.from_numpy(windows))

    def forward(self) -> Tensor:
        """Logits of the loaded windows: (outputs, networks, 1, windows)."""
        gates, candidate, dense, dense_bias = self.weights
        doubled = 2 * candidate
        for step in self._steps:
            torch.bmm(gates, step.gate_input, out=step.gates).sigmoid_()
            torch.mul(step.reset, step.state, out=step.reset_state)
            # tanh(a) = 2 sigmoid(2a) - 1, and on a CPU the sigmoid is three times as fast.
            torch.bmm(doubled, step.candidate_input, out=step.candidate).sigmoid_()
            torch.add(self._minus_one, step.candidate, alpha=2, out=step.candidate)
            torch.lerp(step.candidate, step.state, step.update, out=step.next_state)
        logits = torch.bmm(dense.repeat(self.shape.outputs, 1, 1), self._read_states.flatten(0, 1))
        return logits.unflatten(0, (self.shape.outputs, -1)).add_(dense_bias)

    def backward(self, d_logits: Tensor) -> None:
        """Set `gradients` from the loss's gradient in the logits of the latest `forward`."""
        self.flat_gradient.zero_()
        self.gradients.dense.copy_((d_logits * self._read_states).sum(0).sum(-1).unsqueeze(1))
        self.gradients.dense_bias.copy_(d_logits.sum(0).sum(-1, keepdim=True))
        self._scan_backward(list(d_logits.unbind()))

    def _scan_backward(self, d_logits: list[Tensor]) -> None:
        hidden = self.shape.hidden
        through_gates = self.weights.gates[:, :, :hidden].mT.contiguous()
        through_candidate = self.weights.candidate[:, :, -hidden:].mT.contiguous()
        through_dense = self.weights.dense.mT
        d_state, d_previous, d_candidate = (torch.zeros_like(self._steps[0].candidate) for _ in range(3))
        d_gates = torch.empty_like(self._steps[0].gates)
        d_reset, d_update = d_gates.chunk(2, dim=1)
        for step in reversed(self._steps):
            if d_logits:
                d_state.addcmul_(through_dense, d_logits.pop())
            torch.mul(d_state, step.update, out=d_previous)
            d_state.sub_(d_previous)  # Now the gradient in c.
            # (h - c) u (1 - u) dh' = (h' - c) dc
            torch.sub(step.next_state, step.candidate, out=d_update).mul_(d_state)
            _tanh_backward(d_state, step.candidate, grad_input=d_candidate)
            self.gradients.candidate.baddbmm_(d_candidate, step.candidate_input_t)
            torch.bmm(through_candidate, d_candidate, out=d_state)  # Now the gradient in r * h.
            d_previous.addcmul_(d_state, step.reset)
            _sigmoid_backward(d_state.mul_(step.state), step.reset, grad_input=d_reset)
            self.gradients.gates.baddbmm_(d_gates, step.gate_input_t)
            d_state, d_previous = d_previous.baddbmm_(through_gates, d_gates), d_state


def _step(rows: Tensor, next_rows: Tensor, hidden: int) -> _Step:
    networks, _, windows = rows.shape
    gates = rows.new_empty(networks, 2 * hidden, windows)
    return _Step(
        state=rows[:, :hidden],
        next_state=next_rows[:, :hidden],
        reset_state=rows[:, -hidden:],
        gate_input=rows[:, :-hidden],
        gate_input_t=rows[:, :-hidden].mT,
        candidate_input=rows[:, hidden:],
        candidate_input_t=rows[:, hidden:].mT,
        gates=gates,
        reset=gates[:, :hidden],
        update=gates[:, hidden:],
        candidate=rows.new_empty(networks, hidden, windows),
    )


def _initial_weights(shape: Shape, rng: np.random.Generator) -> list[np.ndarray]:
    """TensorFlow's defaults: Glorot-uniform matrices, gate biases of 1 and other biases of 0."""

    def glorot(units_out: int, units_in: int) -> np.ndarray:
        bound = math.sqrt(6 / (units_in + units_out))
        return rng.uniform(-bound, bound, (units_out, units_in))

    both = shape.hidden + shape.inputs
    gates = np.insert(glorot(2 * shape.hidden, both), both, 1, axis=1)
    candidate = np.insert(glorot(shape.hidden, both), shape.inputs, 0, axis=1)
    return [gates, candidate, glorot(1, shape.hidden), np.zeros((1, 1))]


def _packed(parts: list[Tensor]) -> tuple[Tensor, Weights]:
    sizes = [part.numel() for part in parts]
    # Whole vector registers only: a scalar tail rounds differently, and which network fell in it would
    # depend on the others.
    padding = parts[0].new_zeros(-sum(sizes) % 64)
    flat = torch.cat([*(part.flatten() for part in parts), padding])
    pieces = flat[: sum(sizes)].split(sizes)
    return flat, Weights(*(piece.view_as(part) for piece, part in zip(pieces, parts, strict=True)))
