"""How much to order each week, when demand is random: a simulator, and its exact optimum.

python examples/inventory.py
tdlab compare examples/inventory.py:env --baseline examples/inventory.py:top_up --steps 1M
"""

from dataclasses import dataclass

from scipy import stats

import tdlab

GAMMA = 0.95


@dataclass
class Shop:
    shelf: int = 20
    mean_demand: float = 4.0
    price: float = 5.0
    cost: float = 2.0
    delivery: float = 8.0
    storage: float = 0.3

    def reset(self, rng):
        return 0  # the stock

    def step(self, stock, order, rng):
        sold = min(stock + order, rng.poisson(self.mean_demand))
        return stock + order - sold, self.profit(stock, order, sold), False

    def legal(self, stock):
        return range(self.shelf - stock + 1)

    def profit(self, stock, order, sold):
        delivery = self.delivery if order else 0
        return self.price * sold - self.cost * order - delivery - self.storage * (stock + order - sold)


def top_up(stock):
    """What the shop does today."""
    return max(8 - stock, 0)


shop = Shop()
env = tdlab.Simulator(shop.reset, shop.step, shop.shelf + 1, shop.legal, gamma=GAMMA, name="inventory")


def exact_model():
    """The same shop, with each outcome's probability written out."""
    demand = stats.poisson(shop.mean_demand)

    def outcomes(stock, order):
        held = stock + order
        probabilities = [*demand.pmf(range(held)), demand.sf(held - 1)]
        return [
            (p, held - sold, shop.profit(stock, order, sold), False) for sold, p in enumerate(probabilities)
        ]

    stocks = range(shop.shelf + 1)
    table = {stock: {order: outcomes(stock, order) for order in shop.legal(stock)} for stock in stocks}
    return tdlab.Model.from_table(table, start=0, gamma=GAMMA)


if __name__ == "__main__":
    agent = tdlab.train(env)
    print("Orders by stock:", [agent.predict(stock) for stock in range(shop.shelf + 1)])
    print(f"Learned, judged exactly:\n{tdlab.evaluate(exact_model(), agent)}")
    print(f"Today's rule:\n{tdlab.evaluate(exact_model(), top_up)}")
