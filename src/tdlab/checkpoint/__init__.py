"""The file format of a saved agent."""
