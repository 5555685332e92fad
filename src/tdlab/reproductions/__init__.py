"""Published results, rerun. These names are all that a program needs beyond `import tdlab`."""

from tdlab.reproductions.rows import Row, book, computed, plotted, theory
from tdlab.reproductions.running import Reproduction, reproduce
from tdlab.views.plots.style import curve, grid, panels

__all__ = [
    "Reproduction", "Row", "book", "computed", "curve", "grid", "panels", "plotted", "reproduce", "theory",
]  # fmt: skip
