"""Agents: their settings, how the parts are put together, and saving, training and evaluating."""
