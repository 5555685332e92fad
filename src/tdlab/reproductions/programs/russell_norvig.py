"""The 4×3 world's utilities (Russell & Norvig, 4th edition).

A move slips to each side with chance 0.1, a step costs 0.04, and γ=1.
The figure leaves the wall and the two exits blank.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, grid, panels, reproduce

BOTTOM_ROW = ["0.7453", "0.6953", "0.6514", "0.4279"]


def run(figure: Figure) -> Iterator[Row]:
    values = tdlab.solve("russell-norvig").values.reshape(3, 4)
    for column, reference in enumerate(BOTTOM_ROW):
        yield Row(f"bottom row, column {column}", values[2, column], computed(reference))

    (axes,) = panels(figure, 1)
    grid(axes, np.where(values == 0, np.nan, values), "optimal values", ".4f")


if __name__ == "__main__":
    print(reproduce(run, plot="russell-norvig.png"))
