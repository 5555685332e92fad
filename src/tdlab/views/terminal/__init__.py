"""Watching an agent learn in the terminal."""
