"""Dynamic programming: exact values and optimal policies of a model."""
