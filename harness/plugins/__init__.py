"""Finding, configuring, shipping and saving solvers."""
