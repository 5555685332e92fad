"""The folder that keeps an experiment's runs."""
