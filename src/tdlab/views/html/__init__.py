"""The HTML report, and results in a notebook."""
