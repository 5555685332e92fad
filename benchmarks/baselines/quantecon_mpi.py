"""QuantEcon's exact methods, at gamma 0.99 and a tolerance of 1e-6.

Usage: quantecon_mpi.py SIDE|MODEL.npz [vi|pi]. The default method is its fastest, modified policy iteration.
A side means an open grid where moves succeed 0.8 and slip 0.1 to each side, with reward -1, and the start and
an absorbing goal in opposite corners.
"""

import sys
import time

import numpy as np
import scipy.sparse as sp
from quantecon.markov import DiscreteDP


def grid(n):
    states = n * n
    y, x = np.divmod(np.arange(states), n)
    moves = ((-1, 0), (0, 1), (1, 0), (0, -1))
    to = [np.clip(y + dy, 0, n - 1) * n + np.clip(x + dx, 0, n - 1) for dy, dx in moves]
    cols = np.array([[to[a], to[(a + 1) % 4], to[a - 1]] for a in range(4)]).transpose(2, 0, 1).copy()
    cols[-1] = states - 1
    rows = np.repeat(np.arange(states * 4), 3)
    p = sp.csr_matrix((np.tile([0.8, 0.1, 0.1], states * 4), (rows, cols.ravel())))
    r = -np.ones(states * 4)
    r[-4:] = 0
    return DiscreteDP(r, p, 0.99, np.repeat(np.arange(states), 4), np.tile(np.arange(4), states))


def from_arrays(path):
    """Every outcome that terminates leads to one more state, which absorbs."""
    arrays = np.load(path)
    states, actions, outcomes = (chances := arrays["probability"]).shape
    pairs = states * actions
    rows = np.append(np.repeat(np.arange(pairs), outcomes), pairs)
    cols = np.append(np.where(arrays["terminated"], states, arrays["next_state"]), states)
    p = sp.csr_matrix((np.append(chances, 1), (rows, cols)))
    r = np.append((chances * arrays["reward"]).sum(axis=2), 0)
    return DiscreteDP(r, p, 0.99, *np.divmod(np.arange(pairs + 1), actions))


model = grid(int(sys.argv[1])) if sys.argv[1].isdigit() else from_arrays(sys.argv[1])
method, times = sys.argv[2] if len(sys.argv) > 2 else "mpi", []
for _ in range(3):  # the first compiles
    start = time.perf_counter()
    result = model.solve(method, epsilon=1e-6, max_iter=10**5)
    times.append(time.perf_counter() - start)
print(f"start_value={result.v[0]:.6f} wall_s={min(times):.6f}")
