"""`train`, which finds its own settings and budget."""
