"""Fitting a learner's settings to the choices that people or animals made."""
