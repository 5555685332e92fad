"""Dynamic programming: exact values and optimal policies of a model.

Start at `solver` (optimal values) or `policy_evaluation` (a given policy's values). Both first turn the
model into a `process.Process`, whose module defines the terms used here: row, chain, leak and stop.
"""
