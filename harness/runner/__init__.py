"""Plans jobs, skips the finished ones and runs the rest."""
