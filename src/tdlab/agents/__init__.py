"""The public agent classes."""
