"""What every layer uses: checks on arguments, files, memory limits, progress and Ctrl-C."""
