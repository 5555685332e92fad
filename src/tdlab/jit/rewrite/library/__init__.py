"""Python's built-ins and NumPy's generator, in Python that only the pass runs."""
