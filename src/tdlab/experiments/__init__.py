"""`compare`: many learners over many seeds."""
