"""Bellman backups in place (Gauss–Seidel value iteration), and greedy choices.

    v(s) ← max(floor(s), max over the rows of s of  r + Σ w v)

`floor` is 0 where a state may stop, and −inf elsewhere. Action −1 stands for stopping.
"""

import numpy as np

from tdlab.dp.process import Flags, Floats, Ints, ModelArrays, Process, backup, span
from tdlab.jit.compiler import compiled, inlined

WINDOW = 64
"""The most layers (states at one distance from the goal) that are swept again behind the newest."""


@inlined
def _best(process: Process, place: int, floor: float, values: Floats) -> float:
    for row in range(np.uint64(place * process.width), np.uint64((place + 1) * process.width)):
        floor = max(floor, backup(process, np.int64(row), values))
    return floor


@compiled
def sweep(process: Process, floor: Floats, values: Floats, order: Ints) -> float:
    """Back up the states in `order`, and return the total absolute change."""
    moved = 0.0
    for state in order:
        best = _best(process, state, floor[state], values)
        moved, values[state] = moved + abs(best - values[state]), best
    return moved


@compiled
def is_settled(process: Process, floor: Floats, values: Floats, tolerance: float) -> bool:
    """Whether every state's residual is within a relative `tolerance`."""
    for state, value in enumerate(values):
        if not abs(_best(process, state, floor[state], values) - value) <= tolerance * abs(value):
            return False
    return True


@compiled
def wave(
    slab: Process, floor: Floats, values: Floats, known: Flags, order: Ints, layers: Ints,
    begin: int, depth: int, tolerance: float,
) -> tuple[int, int]:  # fmt: skip
    """Move outwards from the goal, sweeping the `depth` layers behind the front until they settle.

    A whole sweep carries an error only a few layers outwards, so a large maze would need hundreds. Here
    each new layer is guessed from nearly settled ones. `slab` holds the rows of the states in `order`,
    and the front starts at layer `begin`. It returns the new depth, and the states visited.
    """
    visited = 0
    for front in range(begin, len(layers) - 1):
        # Estimate the previous layer again, so that the new layer benefits from the latest sweep.
        for place in range(layers[max(front - 1, 0)], layers[front + 1]):
            guess = _guess(slab, place, floor[order[place]], values, known)
            if guess > -np.inf:
                values[order[place]], known[order[place]] = guess, True
        low, depth = max(front - min(depth + 2, WINDOW), 0), 0  # one layer behind any that moved
        for layer in range(low, front):
            for place in range(layers[layer], layers[layer + 1]):
                state = np.uint64(order[place])
                best = _best(slab, place, floor[state], values)
                if not depth and abs(best - values[state]) > tolerance * abs(best):
                    depth = front - layer
                values[state] = best
        visited += layers[front + 1] - layers[low]
    return depth, visited


@inlined
def _guess(process: Process, place: int, floor: float, values: Floats, known: Flags) -> float:
    """A backup over the `known` next states only, with their probabilities rescaled to sum to 1."""
    for row in range(place * process.width, (place + 1) * process.width):
        total, mass = process.reward[row], process.leak[row]
        for k in span(process.first, row):
            if known[process.target[k]]:
                total += process.weight[k] * values[process.target[k]]
                mass += process.weight[k]
        if mass:
            floor = max(floor, total / mass)
    return floor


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
def value_preserving(process: Process, values: Floats, tolerance: float) -> Flags:
    """The rows whose backup is at least the value of their state."""
    rows = np.empty(len(process.reward), np.bool_)
    for row in range(len(rows)):
        value = values[row // process.width]
        rows[row] = backup(process, row, values) >= value - tolerance * abs(value)
    return rows


@compiled
def approach(process: Process, rows: Flags, distance: Ints) -> Ints:
    """For each state, the action among `rows` that reduces `distance` most per step.

    Only actions that can terminate or reduce the distance count. −1 where there is none.
    """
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
def bellman_backup(
    model: ModelArrays, legal: Flags, gamma: float, epsilon: float, values: Floats, q: Floats, result: Floats
) -> bool:
    """One backup of the model itself: q = r + γ P v, and result = (1 − ε) max q + ε mean q.

    Returns whether `result` differs from `values`.
    """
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
