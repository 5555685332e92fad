"""Observation and action spaces, and the labels of states and actions."""
