"""Simulators that users write as plain functions."""
