"""Python's built-ins and NumPy's generator, written in Python that the pass can read. Only the pass runs it."""
