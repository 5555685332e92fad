"""Reading tables of transitions from files and DataFrames."""
