"""Several learners in one compiled loop."""
