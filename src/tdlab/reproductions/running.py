"""`reproduce`: run a program, write its figure and report its rows."""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from tdlab.base import files
from tdlab.reproductions import registry
from tdlab.reproductions.rows import Row
from tdlab.views.plots import figures

HEADINGS = ("", "ours", "95% interval", "reference", "tolerance", "source", "verdict")
ALIGNMENTS = "<><>><<"


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """Our results beside the references. `plot` is the file that `figure` was written to, if any."""

    title: str
    notes: str
    rows: list[Row]
    figure: Figure
    plot: str | None

    def plain(self) -> dict[str, Any]:
        rows = [row.plain() for row in self.rows]
        return {"title": self.title, "notes": self.notes, "rows": rows, "plot": self.plot}

    def __repr__(self) -> str:
        cells = [HEADINGS, *(row.cells() for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        line = "  ".join(f"{{:{side}{width}}}" for side, width in zip(ALIGNMENTS, widths, strict=True))
        table = "\n".join(line.format(*row).rstrip() for row in cells)
        tally = f"{sum(row.agrees for row in self.rows)} of {len(self.rows)} rows agree."
        written = f" The figure is in {self.plot}." if self.plot else ""
        return "\n\n".join(filter(None, [self.title, table, self.notes, tally + written]))


def reproduce(name: str | registry.Program, plot: files.FilePath | None = None) -> Reproduction:
    """Rerun a published result, and write its figure to `plot`, a PNG, SVG or PDF file.

    In place of a name it takes a program of your own: a function that draws on a figure and yields rows.
    """
    program = name if callable(name) else registry.find(name)
    if plot is not None:
        figures.check_path(plot)
    title, notes = registry.describe(program)
    figure = figures.blank()
    figure.suptitle(title)
    rows = list(program(figure))
    if plot is not None:
        figures.write(figure, plot)
    return Reproduction(title, notes, rows, figure, None if plot is None else str(plot))
