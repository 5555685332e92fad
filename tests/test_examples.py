import runpy
from pathlib import Path

import numpy as np
import pytest

import tdlab

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.slow
def test_the_inventory_comes_within_one_percent_of_its_exact_optimum(capsys):
    shop = runpy.run_path(str(EXAMPLES / "inventory.py"), run_name="__main__")
    assert "Today's rule" in capsys.readouterr().out
    for seed in range(3):
        agent = tdlab.train(shop["env"], seed=seed, quiet=True)
        result = tdlab.evaluate(shop["exact_model"](), agent)
        assert agent.task.how == "compiled"
        assert result.gap <= 0.01 * result.optimal_value


@pytest.mark.slow
def test_two_shops_learn_to_price_no_lower_than_competition_would():
    market = runpy.run_path(str(EXAMPLES / "pricing.py"))
    replies = {
        rival: max(market["PRICES"], key=lambda own: market["profits"]([own, rival])[0])
        for rival in market["PRICES"]
    }
    assert [price for price, reply in replies.items() if price == reply] == [2.0]
    assert (np.mean(market["play"](), axis=0) > 1.95).all()
