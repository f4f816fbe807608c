"""Statistics on stored results: accuracies, paired tests, the upper bound and answer leaks."""
