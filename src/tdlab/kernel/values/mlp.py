"""A small multi-layer network for each action (Rummery & Niranjan 1994).

A layer's weights are stored as (inputs + 1) × actions × units, with the bias last. All actions share the
first layer's inputs, so this order lets one loop compute that layer for all of them.
"""

import math
from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import unsigned
from tdlab.kernel.values.approximation import Bounds, Function

LINEAR, SIGMOID, TANH = range(3)


@inlined
def activation(kind: int, total: float) -> float:
    if kind == LINEAR:
        return total
    return 1 / (1 + math.exp(-total)) if kind == SIGMOID else 2 / (1 + math.exp(-2 * total)) - 1


@inlined
def activation_slope(kind: int, output: float) -> float:
    """The derivative of `activation`, from its output."""
    return 1.0 if kind == LINEAR else output * (1 - output) if kind == SIGMOID else 1 - output * output


class Mlp(Function):
    box: Bounds
    bounded: Array  # for each dimension
    coding: Array  # for each dimension, how many sigmoids code it; with 0, it is an input as it stands
    depth: int
    sizes: Array  # the inputs, then each layer's units
    starts: Array  # where each layer's weights begin
    hidden: int
    output: int
    scale: float  # the output is multiplied by it
    inputs: Array  # for each slot; the last is always 1
    units: Array  # layer × (actions × units): the outputs of the last pass
    errors: Array  # layer × units: the derivative of Q with respect to each unit's input
    touched: Array  # the gradient: which weights, and the derivative by each
    partials: Array

    def featurize(self, slot: int, observation: Any) -> None:
        """A coordinate is coded by n sigmoids that turn on one after another as it falls."""
        inputs, place = self.inputs[unsigned(slot)], 0
        for d in range(self.box.dimensions):
            n, unit = self.coding[d], self.box.unit(observation, d)
            if n == 0:
                inputs[place] = 2 * unit - 1 if self.bounded[d] else observation.coordinate(d)
            odds = math.exp(4 * n * unit - 2) if n else 0.0
            for k in range(n):
                inputs[place + k], odds = 1 / (1 + odds), odds * math.exp(-4.0)
            place += max(n, 1)
        inputs[place] = 1.0

    def kind(self, layer: int) -> int:
        return self.output if layer == self.depth - 1 else self.hidden

    def forward(self, slot: int, first: int, last: int) -> None:
        """The forward pass through the networks of the actions in `range(first, last)`."""
        for layer in range(self.depth):
            fan_in, size, units = self.sizes[layer], self.sizes[layer + 1], self.units[layer]
            for j in range(first * size, last * size):
                units[unsigned(j)] = 0.0
            if layer == 0:
                self.feed(0, self.inputs[unsigned(slot)], 0, fan_in, first * size, last * size)
            for action in range(first, last if layer else first):
                self.feed(
                    layer, self.units[layer - 1], action * fan_in, fan_in, action * size, (action + 1) * size
                )
            bias = self.starts[layer] + fan_in * self.actions * size
            for j in range(first * size, last * size):
                units[unsigned(j)] = activation(
                    self.kind(layer), units[unsigned(j)] + self.weights[unsigned(bias + j)]
                )

    def feed(self, layer: int, source: Array, offset: int, fan_in: int, first: int, last: int) -> None:
        """Add the weighted inputs to some units. Three are summed at a time, which fits in registers."""
        stride, units = self.actions * self.sizes[layer + 1], self.units[layer]
        for j in range(first, last - 2, 3):
            a = b = c = 0.0
            for i in range(fan_in):
                x, at = source[unsigned(offset + i)], self.starts[layer] + i * stride + j
                a += x * self.weights[unsigned(at)]
                b += x * self.weights[unsigned(at + 1)]
                c += x * self.weights[unsigned(at + 2)]
            units[unsigned(j)], units[unsigned(j + 1)], units[unsigned(j + 2)] = a, b, c
        for j in range(last - (last - first) % 3, last):
            for i in range(fan_in):
                units[unsigned(j)] += (
                    source[unsigned(offset + i)] * self.weights[unsigned(self.starts[layer] + i * stride + j)]
                )

    def evaluate(self, slot: int, row: Array) -> None:
        self.forward(slot, 0, self.actions)
        for action in range(self.actions):
            row[action] += self.scale * self.units[self.depth - 1, action]

    def value(self, slot: int, action: int) -> float:
        self.forward(slot, action, action + 1)
        return float(self.scale * self.units[self.depth - 1, action])

    def gradient(self, slot: int, action: int) -> int:
        """Backpropagation through one action's network, at the weights as they now are."""
        self.forward(slot, action, action + 1)
        top, count = self.depth - 1, 0
        self.errors[top, 0] = activation_slope(self.output, self.units[top, action])
        for layer in range(top, -1, -1):
            fan_in, size, errors = self.sizes[layer], self.sizes[layer + 1], self.errors[layer]
            source, offset = (self.units[layer - 1], action * fan_in) if layer else (self.inputs[slot], 0)
            for i in range(fan_in + 1):
                x, back = source[unsigned(offset + i)] if i < fan_in else 1.0, 0.0
                first = self.starts[layer] + (i * self.actions + action) * size
                for j in range(size):
                    self.touched[unsigned(count + j)], self.partials[unsigned(count + j)] = (
                        first + j,
                        x * errors[j],
                    )
                    back += self.weights[unsigned(first + j)] * errors[j]
                count += size
                if layer and i < fan_in:
                    self.errors[layer - 1, i] = back * activation_slope(self.hidden, x)
        return count

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return self.touched[unsigned(k)], self.partials[unsigned(k)]

    def share(self, slot: int, action: int) -> float:
        return 1 / self.scale  # errors and the gradient are then both in the units of the output layer
