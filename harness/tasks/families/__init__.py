"""One module per task family. The registry imports each one and reads its `FAMILY`."""
