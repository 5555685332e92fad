"""Figures of agents and comparisons."""
