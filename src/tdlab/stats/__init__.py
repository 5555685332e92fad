"""Confidence intervals and the bootstrap."""
