"""The operations that the benchmarks time. `base.py` says what an operation is, and `../suite.py` lists them."""
