import sys

import pytest


@pytest.fixture(autouse=True)
def _no_figure_is_left_open():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
