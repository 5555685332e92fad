"""Running an experiment's runs on threads, processes or Dask."""
