"""Many runs: comparisons and their statistics."""
