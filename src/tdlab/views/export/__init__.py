"""A policy as CSV, JSON or a C header."""
