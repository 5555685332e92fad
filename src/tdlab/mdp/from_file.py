"""A model from a file."""

from tdlab.mdp.model import read_model as read

__all__ = ["read"]
