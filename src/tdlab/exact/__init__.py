"""The truth about a finite model: its optimal values, and the value of any policy."""
