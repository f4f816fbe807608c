"""The networks and the training loop of `mlp` and `scl`. Only `config` imports no torch."""
