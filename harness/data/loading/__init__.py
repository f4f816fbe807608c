"""Reading many files at once: listing, parallel parsing and diagnostics."""
