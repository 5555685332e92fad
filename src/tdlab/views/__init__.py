"""Showing learners and results to people."""
