"""The version of tdlab."""

VERSION = "0.2.0"
