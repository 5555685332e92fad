"""Gauss–Seidel backups, v(s) ← max(floor(s), max over rows of r + Σ w v), and greedy choices.

`floor` is 0 where a state may stop for nothing, and −inf elsewhere. Action −1 is that stop.
"""

import numpy as np

from tdlab.exact.process import Flags, Floats, Ints, Process, Table, backup, span
from tdlab.kernel.compiler import compiled

WINDOW = 64
"""The most layers that the wave keeps sweeping behind its front."""


@compiled
def sweep(
    process: Process, floor: Floats, values: Floats, order: Ints, tolerance: float
) -> tuple[int, float]:
    """Back up the states in `order`: how many came before the first that moved, and the total move."""
    settled, moved = len(order), 0.0
    for index, state in enumerate(order):
        best = floor[state]
        for row in range(np.uint64(state * process.width), np.uint64((state + 1) * process.width)):
            best = max(best, backup(process, np.int64(row), values))
        change, values[state] = abs(best - values[state]), best
        if change > tolerance * abs(best):
            settled, moved = min(settled, index), moved + change
    return settled, moved


@compiled
def wave(
    process: Process, floor: Floats, values: Floats, known: Flags, order: Ints, layers: Ints,
    layer: int, low: int, visits: int, tolerance: float,
) -> tuple[int, int, int]:  # fmt: skip
    """Move outwards from the goal, sweeping the layers behind the front until they settle.

    A whole sweep carries an error only a few layers outwards, so a large maze would need hundreds. Here
    the front is guessed from settled states, as if moves to unknown ones were taken again. It returns
    the next `layer` and `low`, the first unsettled place in `order`, and the states visited.
    """
    visited = 0
    while layer < len(layers) - 1 and visited < visits:
        front = layers[layer]
        for state in order[front : layers[layer + 1]]:
            best = floor[state]
            for row in range(state * process.width, (state + 1) * process.width):
                total, mass = process.reward[row], process.leak[row]
                for k in span(process.first, row):
                    if known[process.target[k]]:
                        total += process.weight[k] * values[process.target[k]]
                        mass += process.weight[k]
                if mass:
                    best = max(best, total / mass)
            if best > -np.inf:
                values[state], known[state] = best, True
        low = max(low, layers[max(layer - WINDOW, 0)])
        visited += layers[layer + 1] - low
        low += sweep(process, floor, values, order[low:front], tolerance)[0]
        layer += 1
    return layer, low, visited


@compiled
def improve(process: Process, floor: Floats, values: Floats, policy: Ints, tolerance: float) -> Ints:
    """The greedy policy. A state keeps its action unless another is better by more than rounding."""
    greedy = np.empty(len(policy), np.int64)
    for state, action in enumerate(policy):
        held = floor[state] if action < 0 else backup(process, state * process.width + action, values)
        best = held + tolerance * abs(held) if held > -np.inf else held
        greedy[state] = action
        if floor[state] > best:
            greedy[state], best = -1, floor[state]
        for other in range(process.width):
            value = backup(process, state * process.width + other, values)
            if value > best:
                greedy[state], best = other, value
    return greedy


@compiled
def upholding(process: Process, values: Floats, tolerance: float) -> Flags:
    """The rows that are worth at least the value of their state."""
    rows = np.empty(len(process.reward), np.bool_)
    for row in range(len(rows)):
        value = values[row // process.width]
        rows[row] = backup(process, row, values) >= value - tolerance * abs(value)
    return rows


@compiled
def approach(process: Process, rows: Flags, distance: Ints) -> Ints:
    """Of the `rows` that can end or come nearer, the one that gains most distance a step; else −1."""
    policy = np.empty(len(distance), np.int64)
    for state, here in enumerate(distance):
        policy[state], best = -1, -np.inf
        for row in range(state * process.width, (state + 1) * process.width):
            if here < 0 or not rows[row]:
                continue
            nearer = process.ends[row]
            progress = process.leak[row] * (here + 1) if nearer else 0.0
            for k in span(process.first, row):
                there = distance[process.target[k]]
                nearer |= 0 <= there < here
                progress += process.weight[k] * (here - there if there >= 0 else -len(distance))
            progress /= max(process.steps[row], 1.0)
            if nearer and progress > best:
                policy[state], best = row - state * process.width, progress
    return policy


@compiled
def look_ahead(
    model: Table, legal: Flags, gamma: float, epsilon: float, values: Floats, q: Floats, result: Floats
) -> bool:
    """One step on the model itself: q = r + γ P v, result = (1 − ε) max q + ε mean q. Did v change?"""
    changed = False
    for state in range(len(values)):
        best, total, count = -np.inf, 0.0, 0
        for pair in range(state * model.actions, (state + 1) * model.actions):
            value = -np.inf
            if legal[pair]:
                value = 0.0
                for k in span(model.first, pair):
                    outcome = model.outcomes[k]
                    later = 0.0 if outcome.terminated else gamma * values[outcome.next_state]
                    value += model.probability[k] * (outcome.reward + later)
                best, total, count = max(best, value), total + value, count + 1
            q[pair] = value
        result[state] = best + epsilon * (total / count - best) if epsilon and best > -np.inf else best
        changed |= result[state] != values[state]
    return changed
