"""An output of a notebook's cell that is redrawn in place. It needs no widgets."""

import importlib
import sys
from typing import Any


def is_running() -> bool:
    """Whether this is a notebook's kernel, as opposed to a script or IPython in a terminal."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Output:
    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str, html: str) -> None:
        """Replace what it shows. A front end that cannot display the HTML shows the text."""
        forms = {"text/plain": text, "text/html": html}
        if self._handle is None:
            self._handle = importlib.import_module("IPython.display").display(
                forms, raw=True, display_id=True
            )
        else:
            self._handle.update(forms, raw=True)

    def clear(self) -> None:
        if self._handle is not None:
            self.show("", "")
