"""Every kind of env, and how each becomes a `Task`."""
