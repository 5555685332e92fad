"""A model from a list of transitions."""

from tdlab.mdp.model import from_rows
from tdlab.mdp.rows import ROW

__all__ = ["ROW", "from_rows"]
