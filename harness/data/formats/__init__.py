"""File formats: parsers and writers, without knowledge of the benchmark registry."""
