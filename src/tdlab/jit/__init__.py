"""Compiling with Numba. All use of its internals is here, and nothing about reinforcement learning."""
