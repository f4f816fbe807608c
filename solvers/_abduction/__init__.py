"""Abduction with I-RAVEN's rules given: the implementation of `nvsa` and `prae`."""
