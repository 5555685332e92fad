"""Building a learner from its settings, and driving the compiled loop from Python."""
