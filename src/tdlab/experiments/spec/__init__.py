"""What an experiment asks for: its arguments, its TOML file and its grid of settings."""
