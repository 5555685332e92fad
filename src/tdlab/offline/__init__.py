"""Values and policies from logged transitions."""
