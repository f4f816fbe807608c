"""File and hashing utilities."""
