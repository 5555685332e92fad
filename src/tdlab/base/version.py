"""The version of tdlab."""

VERSION = "0.1.0"
