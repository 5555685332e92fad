"""Update rules: one-step, n-step, Monte Carlo, eligibility traces and planning."""
