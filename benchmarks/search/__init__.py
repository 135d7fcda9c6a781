"""What the trained generator is worth on real data. Run `python -m benchmarks.search --help`."""
