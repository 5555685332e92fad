"""Mazes, models and Gymnasium envs, and how each becomes a task to learn."""
