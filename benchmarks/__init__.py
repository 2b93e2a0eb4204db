"""Measures of speed, memory and packing. `python -m benchmarks --help` lists them."""
