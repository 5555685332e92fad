"""Grid worlds drawn as text."""
