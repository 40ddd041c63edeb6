"""Measures innately against the alternatives, side by side: `python -m benchmarks`."""
