"""Benchmarks of crnfast: `python -m benchmarks` against its peers, `pytest benchmarks` on its own."""
