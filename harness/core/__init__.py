"""The plugin API. It imports neither torch nor pandas."""
