"""Many runs: comparisons, where they run, how they are kept, and their statistics."""
