"""An episode as a GIF."""
