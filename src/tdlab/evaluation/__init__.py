"""How good a policy is: exactly from a model, or by rollouts."""
