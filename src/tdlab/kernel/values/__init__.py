"""Action-value functions: tables, linear features and networks."""
