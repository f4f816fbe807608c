"""Speed and memory. `python -m benchmarks [NAME]` runs `measure()` of each time_NAME.py."""
