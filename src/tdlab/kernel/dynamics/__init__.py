"""Envs that the compiled loop steps itself."""
