"""Games: envs with several players."""
