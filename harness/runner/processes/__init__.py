"""The processes in which a solver's code runs, on this machine or under a Dask worker."""
