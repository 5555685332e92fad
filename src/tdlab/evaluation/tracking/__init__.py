"""Measuring runs at checkpoints while they learn: `track=`, `checkpoints=` and `callback=`."""
