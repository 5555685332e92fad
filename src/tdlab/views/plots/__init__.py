"""Pictures made with Matplotlib, and GIFs of an episode."""
