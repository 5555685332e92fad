"""The one form to which every problem is reduced: maximising an undiscounted total reward.

    v(s) = max over the rows p of s of  reward[p] + Σ weight[k] v(target[k])

A *row* is a state-action pair, and its weights are its transition probabilities. They may sum to less than
1. The rest is the row's *leak*: the probability that nothing more is earned. Terminating is a leak, and so
is discounting, at 1 − γ per step.

A fixed policy gives a process with one row per state: a Markov *chain*. To *stop* (action −1) is to leave
the process with no further reward. Exploration and restarts are extra states that take no time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.jit.compiler import allocating, compiled, inlined
from tdlab.jit.part import shared
from tdlab.mdp.model import Model

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

CANCELLED = 1e-15
"""An expected reward this small, relative to its terms, is only rounding error and counts as 0."""


class ModelArrays(NamedTuple):
    """A model's arrays, in the form that compiled functions take."""

    actions: int
    first: Ints
    probability: Floats
    outcomes: NDArray[Any]


class Process(NamedTuple):
    """A sparse matrix with a row for each state-action pair.

    Row p = s × width + a has the entries `first[p]` up to `first[p + 1]`.
    """

    width: int
    first: Ints
    target: NDArray[np.uint32]
    weight: Floats
    reward: Floats
    """−inf for a row that may not be taken."""
    leak: Floats
    """1 − Σ weight. It is summed directly, because subtracting would lose a very small leak."""
    ends: Flags
    """Whether the episode can terminate here, as opposed to leaking by discount."""
    steps: NDArray[np.float32]
    """The expected number of env steps that the row takes."""

    @property
    def states(self) -> int:
        return len(self.reward) // self.width

    @property
    def size(self) -> int:
        """The work of one pass over it."""
        return len(self.target) + len(self.reward)

    def any_row(self, rows: Flags) -> Flags:
        """For each state, whether any of its rows is marked in `rows`."""
        owners = np.zeros(self.states, np.bool_)
        owners[np.flatnonzero(rows) // self.width] = True
        return owners

    def only(self, rows: Flags) -> "Process":
        """The same process, in which only the marked rows may be taken."""
        return self._replace(reward=np.where(rows, self.reward, -np.inf))


def table(model: Model) -> ModelArrays:
    return ModelArrays(int(model.actions), model.first, model.probability, model.outcomes)


def decisions(model: Model, epsilon: float | None = None) -> Process:
    """The model as a process. With probability ε, the chosen action is replaced by a random one."""
    process = _blank(int(model.actions), model.legal.size, len(model.probability))
    _write_decisions(process, table(model), model.legal.ravel(), shared(np.empty(0)))
    process = _trimmed(process)
    return _exploring(model, process, epsilon) if epsilon else process


def chain_of(model: Model, policy: NDArray[Any], origins: Ints) -> Process:
    """The chain on the states that a policy reaches from `origins`, which are numbered first."""
    number = np.full(model.states, -1)
    if policy.ndim == 1:
        actions, shares = np.ascontiguousarray(policy, np.int64), np.empty(0)
    else:
        actions, shares = np.empty(0, np.int64), np.ascontiguousarray(policy, np.float64).ravel()
    return follow(table(model), shared(actions), shared(shares), origins, number)


def restrict(process: Process, policy: Ints) -> Process:
    """The chain of a policy with one action per state. Where the action is −1, the chain stops."""
    return gather(process, np.where(policy < 0, -1, np.arange(len(policy)) * process.width + policy), 1)


def discounted(process: Process, gamma: float) -> Process:
    """Apply the discount, and eliminate each row's self-loop. This overwrites `process`."""
    _fold_self_loops(process, float(gamma))
    return _trimmed(process)


def gather(process: Process, rows: Ints, width: int) -> Process:
    """A copy of `rows`, in that order. Row −1 stands for stopping."""
    taken = rows[rows >= 0]
    copy = _blank(width, len(rows), int((process.first[taken + 1] - process.first[taken]).sum()))
    _copy_rows(process, rows, copy)
    return copy


def _trimmed(process: Process) -> Process:
    """Without the entries that no row uses."""
    entries = process.first[-1]
    return process._replace(target=process.target[:entries], weight=process.weight[:entries])


def restarting(process: Process, origins: Ints, start: Floats) -> Process:
    """Redirect every termination to one extra state, which starts the next episode."""
    row = Process(
        1, np.array([0, len(origins)]), origins.astype(np.uint32), start,
        np.zeros(1), np.zeros(1), np.zeros(1, np.bool_), np.zeros(1, np.float32),
    )  # fmt: skip
    closed = process._replace(leak=np.zeros_like(process.leak), ends=np.zeros_like(process.ends))
    return _extended(closed, row, np.flatnonzero(process.ends), process.states, process.leak[process.ends])


def _exploring(model: Model, process: Process, epsilon: float) -> Process:
    """Add for each state a copy that acts at random, and send each row there with probability ε.

    The original state collects the expected reward of both.
    """
    explorers = chain_of(model, model.legal / model.legal.sum(axis=1, keepdims=True), np.arange(model.states))
    rows = np.flatnonzero(model.legal.ravel() & (process.steps > 0))
    owners = rows // process.width
    process.weight[:] *= 1 - epsilon
    process.leak[rows] *= 1 - epsilon
    process.reward[rows] = (1 - epsilon) * process.reward[rows] + epsilon * explorers.reward[owners]
    explorers.reward[:] = explorers.steps[:] = 0
    if epsilon == 1:  # an entry of no weight would still be an edge
        process = process._replace(
            first=np.zeros_like(process.first), target=process.target[:0], weight=process.weight[:0],
            ends=process.leak > 0,
        )  # fmt: skip
    return _extended(process, explorers, rows, model.states + owners, epsilon)


def _extended(process: Process, chain: Process, rows: Ints, target: Any, weight: Any) -> Process:
    """Append the states of `chain`, and give each of `rows` one more entry."""

    def joined(head: NDArray[Any], tail: NDArray[Any], filler: float = 0) -> NDArray[Any]:
        padded = np.full((len(tail), process.width), filler, head.dtype)
        padded[:, 0] = tail
        return np.concatenate([head, padded.ravel()])

    counts = joined(np.diff(process.first), np.diff(chain.first))
    counts[rows] += 1
    places = process.first[rows + 1]
    return Process(
        process.width,
        np.concatenate([[0], np.cumsum(counts)]),
        np.concatenate([np.insert(process.target, places, target), chain.target]),
        np.concatenate([np.insert(process.weight, places, weight), chain.weight]),
        joined(process.reward, chain.reward, -np.inf),
        joined(process.leak, chain.leak),
        joined(process.ends, chain.ends),
        joined(process.steps, chain.steps),
    )


@inlined
def span(first: Ints, row: Any) -> range:
    """The entries of a row. Unsigned indices spare Numba's test for negative ones."""
    return range(np.uint64(first[row]), np.uint64(first[row + 1]))


@inlined
def backup(process: Process, row: Any, values: Floats) -> float:
    """The Bellman backup of one row: r + Σ w v."""
    total: float = process.reward[np.uint64(row)]
    begin, end = process.first[np.uint64(row)], process.first[np.uint64(row + 1)]
    if end - begin == 3:  # a move and its two slips; with a fixed length, the loop is unrolled
        for place in range(3):
            total += _term(process, begin + place, values)
        return total
    second = third = fourth = 0.0  # four separate sums, so that no addition waits for the one before
    while end - begin >= 4:
        total += _term(process, begin, values)
        second += _term(process, begin + 1, values)
        third += _term(process, begin + 2, values)
        fourth += _term(process, begin + 3, values)
        begin += 4
    for entry in range(begin, end):
        total += _term(process, entry, values)
    return total + (second + third + fourth)


@inlined
def _term(process: Process, entry: Any, values: Floats) -> float:
    return process.weight[np.uint64(entry)] * values[process.target[np.uint64(entry)]]  # type: ignore[no-any-return]


@allocating
def _blank(width: int, rows: int, entries: int) -> Process:
    return Process(
        width, np.zeros(rows + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries, np.float64),
        np.zeros(rows, np.float64), np.zeros(rows, np.float64), np.zeros(rows, np.bool_),
        np.zeros(rows, np.float32),
    )  # fmt: skip


@inlined
def _write(process: Process, row: int, model: ModelArrays, pairs: range, shares: Floats) -> None:
    """Fill the next row with the outcomes of `pairs`, mixed by `shares` if there are any."""
    entry = process.first[row]
    reward = magnitude = leak = steps = 0.0
    for pair in pairs:
        share = shares[pair] if len(shares) else 1.0
        if share == 0:
            continue
        for k in span(model.first, pair):
            outcome, probability, steps = model.outcomes[k], share * model.probability[k], 1.0
            reward += probability * outcome.reward
            magnitude += probability * abs(outcome.reward)
            if outcome.terminated:
                leak += probability
            else:
                process.target[entry], process.weight[entry] = outcome.next_state, probability
                entry += 1
    process.first[row + 1], process.steps[row] = entry, steps
    process.reward[row] = reward if abs(reward) > CANCELLED * magnitude else 0.0
    process.leak[row] = leak if steps else 1.0
    process.ends[row] = process.leak[row] > 0


@compiled
def _write_decisions(process: Process, model: ModelArrays, legal: Flags, no_shares: Floats) -> None:
    for row in range(len(legal)):
        if legal[row]:
            _write(process, row, model, range(row, row + 1), no_shares)
        else:
            process.first[row + 1], process.reward[row] = process.first[row], -np.inf


@inlined
def _pairs(model: ModelArrays, policy: Ints, state: int) -> range:
    first = state * model.actions + (policy[state] if len(policy) else 0)
    return range(first, first + (1 if len(policy) else model.actions))


@compiled
def follow(model: ModelArrays, policy: Ints, shares: Floats, origins: Ints, number: Ints) -> Process:
    """A policy's chain on the states that it reaches, numbered breadth first.

    Give either `policy` (actions) or `shares` (probabilities), and leave the other empty. `number` is
    scratch space, which holds −1 before and after the call.
    """
    queue = np.empty(len(number), np.int64)
    for row in range(len(origins)):
        queue[row], number[origins[row]] = origins[row], row
    rows, found, entries = 0, len(origins), 0
    while rows < found:
        for pair in _pairs(model, policy, queue[rows]):
            if len(shares) and shares[pair] == 0:
                continue
            for k in span(model.first, pair):
                outcome = model.outcomes[k]
                entries += not outcome.terminated
                if not outcome.terminated and number[outcome.next_state] < 0:
                    queue[found], number[outcome.next_state] = outcome.next_state, found
                    found += 1
        rows += 1
    chain = _blank(1, rows, entries)
    for row in range(rows):
        _write(chain, row, model, _pairs(model, policy, queue[row]), shares)
    for k in range(entries):
        chain.target[k] = number[chain.target[k]]
    for row in range(rows):
        number[queue[row]] = -1
    return chain


@compiled
def _fold_self_loops(process: Process, gamma: float) -> None:
    """Rewrite v = r + w v + rest as v = (r + rest) / (1 − w). A row that only loops is left as it is."""
    entry = begin = 0
    for state in range(len(process.reward) // process.width):
        for row in range(state * process.width, (state + 1) * process.width):
            keep = gamma if process.steps[row] else 1.0
            leaving = leak = 1 - keep + keep * process.leak[row]
            end = process.first[row + 1]
            for k in range(np.uint64(begin), np.uint64(end)):
                leaving += keep * process.weight[k] if process.target[k] != state else 0.0
            visits = 1 / leaving if leaving else 1.0
            for k in range(np.uint64(begin), np.uint64(end)):
                if process.target[k] != state or not leaving:
                    process.target[entry] = process.target[k]
                    process.weight[entry] = keep * process.weight[k] * visits
                    entry += 1
            process.first[row + 1], begin = entry, end
            process.leak[row] = leak * visits
            process.reward[row] *= visits
            process.steps[row] *= visits


@compiled
def _copy_rows(process: Process, rows: Ints, copy: Process) -> None:
    entry = 0
    for place, row in enumerate(rows):
        if row < 0:
            copy.leak[place], copy.ends[place] = 1.0, True
        else:
            copy.reward[place], copy.leak[place] = process.reward[row], process.leak[row]
            copy.ends[place], copy.steps[place] = process.ends[row], process.steps[row]
            for k in span(process.first, row):
                copy.target[entry], copy.weight[entry] = process.target[k], process.weight[k]
                entry += 1
        copy.first[place + 1] = entry
