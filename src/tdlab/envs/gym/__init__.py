"""Gymnasium envs as tasks, and models as Gymnasium envs."""
