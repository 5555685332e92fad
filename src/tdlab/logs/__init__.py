"""Values and policies from logged transitions, through the log's empirical model."""
