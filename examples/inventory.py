"""How much to order each week, when demand is random: a simulator, and its exact optimum.

python examples/inventory.py
tdlab compare examples/inventory.py:env --baseline examples/inventory.py:top_up --steps 1M
"""

from scipy import stats

import tdlab

SHELF, MEAN_DEMAND, GAMMA = 20, 4.0, 0.95
PRICE, COST, DELIVERY, STORAGE = 5.0, 2.0, 8.0, 0.3


def profit(stock, order, sold):
    return PRICE * sold - COST * order - DELIVERY * (order > 0) - STORAGE * (stock + order - sold)


def reset(rng):
    return 0


def step(stock, order, rng):
    sold = min(stock + order, rng.poisson(MEAN_DEMAND))
    return stock + order - sold, profit(stock, order, sold), False


def legal(stock):
    return range(SHELF - stock + 1)


def top_up(stock):
    """What the shop does today."""
    return max(8 - stock, 0)


env = tdlab.Simulator(reset, step, actions=SHELF + 1, legal=legal, gamma=GAMMA, name="inventory")


def exact_model():
    """The same shop, with each outcome's probability written out."""
    demand = stats.poisson(MEAN_DEMAND)

    def outcomes(stock, order):
        shelf = stock + order
        chances = [*demand.pmf(range(shelf)), demand.sf(shelf - 1)]
        return [(p, shelf - sold, profit(stock, order, sold), False) for sold, p in enumerate(chances)]

    table = {stock: {order: outcomes(stock, order) for order in legal(stock)} for stock in range(SHELF + 1)}
    return tdlab.Model.from_table(table, start=0, gamma=GAMMA)


if __name__ == "__main__":
    agent = tdlab.train(env)
    print("Orders by stock:", [agent.predict(stock) for stock in range(SHELF + 1)])
    print(f"Learned, judged exactly:\n{tdlab.evaluate(exact_model(), agent)}")
    print(f"Today's rule:\n{tdlab.evaluate(exact_model(), top_up)}")
