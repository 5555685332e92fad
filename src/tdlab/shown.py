"""`plot` and notebook display, as methods of results. The views lie above them, so they are found by name."""

import importlib
from typing import Any, ClassVar

from tdlab.base import streams


class Shown:
    def __str__(self) -> str:
        streams.spell_out_missing_symbols()  # standard output may have been replaced since the import
        return repr(self)

    def _repr_html_(self) -> str:
        return str(importlib.import_module("tdlab.views.html.notebook").html(self))


class Plotted(Shown):
    _plotter: ClassVar[str]

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on Matplotlib axes, and return them. docs/pictures.md lists the kinds."""
        return getattr(importlib.import_module("tdlab.views.plots.kinds"), self._plotter)(
            self, kind, ax, **options
        )
