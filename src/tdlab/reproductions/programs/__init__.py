"""Each file is one reproduction, named after the file. Its `run(figure)` draws, and yields rows."""
