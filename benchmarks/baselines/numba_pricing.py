"""Two Q-learning firms in a loop that is written for the pricing game alone: numba_pricing.py RUNS

It uses one thread, keeps each state's best price, and searches a row only when that price has lost value.
"""

import sys
import time

import numba
import numpy as np

import tdlab

ALPHA, GAMMA, DECAY, PATIENCE = 0.15, 0.95, 4e-6, 100_000
PROFITS = np.array(tdlab.make_game("pricing").payoffs)
PRICES, FIRMS = PROFITS.shape[1:]
FIRST_VALUES = PROFITS[..., 0].mean(axis=1) / (1 - GAMMA)
PROFITS = PROFITS.reshape(-1, FIRMS)


@numba.njit
def periods_until_stable(seed):
    np.random.seed(seed)  # noqa: NPY002
    values = np.zeros((FIRMS, len(PROFITS), PRICES)) + FIRST_VALUES
    greedy = np.full((FIRMS, len(PROFITS)), FIRST_VALUES.argmax())
    prices, state = np.zeros(FIRMS, np.int64), np.random.randint(len(PROFITS))  # noqa: NPY002
    epsilon, fall, period, last_change = 1.0, np.exp(-DECAY), 0, 0
    while period < last_change + PATIENCE:
        period, next_state = period + 1, 0
        for firm in range(FIRMS):
            u = np.random.random()  # noqa: NPY002
            prices[firm] = greedy[firm, state] if u >= epsilon else int(PRICES * u / epsilon)
            next_state = PRICES * next_state + prices[firm]
        for firm in range(FIRMS):
            price, leader = prices[firm], greedy[firm, state]
            ahead = values[firm, next_state, greedy[firm, next_state]]
            change = ALPHA * (PROFITS[next_state, firm] + GAMMA * ahead - values[firm, state, price])
            values[firm, state, price] += change
            if price == leader and change < 0:
                greedy[firm, state] = values[firm, state].argmax()
            elif values[firm, state, price] > values[firm, state, leader]:
                greedy[firm, state] = price
            if greedy[firm, state] != leader:
                last_change = period
        state, epsilon = next_state, epsilon * fall
    return period


periods_until_stable(0)
started = time.perf_counter()
periods = sum(map(periods_until_stable, range(int(sys.argv[1]))))
print(f"steps_per_s={periods / (time.perf_counter() - started):.0f}")
