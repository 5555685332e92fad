"""What users declare: settings, algorithms, schedules and features. Importing it does not load Numba."""
