"""The envs that come with tdlab."""
