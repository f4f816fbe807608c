"""One module per benchmark. The registry imports each one and reads its `BENCHMARK`."""
