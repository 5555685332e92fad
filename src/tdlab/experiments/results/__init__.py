"""An experiment's results, their statistics and the conclusion."""
