"""The `tdlab` command. It holds no learning logic, and imports the rest only once a command runs."""
