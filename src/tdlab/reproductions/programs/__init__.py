"""One program a file, each with a `run(figure)` that draws and yields rows. A new file is a new name."""
