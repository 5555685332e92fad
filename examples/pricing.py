"""Two shops that set prices against each other, each learning in the same loop.

Competition would drive both to 2, where undercutting no longer pays. Patient learners often settle higher.
"""

import math

import tdlab

PRICES, COST = [1.5, 2.0, 2.5, 3.0, 3.5], 1.0


def profits(prices):
    """Customers prefer the cheaper shop, and some buy nothing."""
    appeal = [math.exp(2 * (3.5 - price)) for price in prices]
    return [(price - COST) * own / (1 + sum(appeal)) for price, own in zip(prices, appeal, strict=True)]


def play(days=200_000, seed=0):
    """The prices of the last 1,000 days."""
    exploring = tdlab.Exponential(1, 0.001, steps=days)
    shops = [tdlab.QLearning(actions=PRICES, gamma=0.95, epsilon=exploring, seed=seed + i) for i in range(2)]
    yesterday, seen = (PRICES[0], PRICES[0]), []
    for _ in range(days):
        today = tuple(shop.act(yesterday) for shop in shops)
        for shop, profit in zip(shops, profits(today), strict=True):
            shop.observe(today, profit)
        seen.append(yesterday := today)
    return seen[-1000:]


if __name__ == "__main__":
    for name, prices in zip("AB", zip(*play(), strict=True), strict=True):
        print(f"Shop {name} ends at a mean price of {sum(prices) / len(prices):.2f}")
