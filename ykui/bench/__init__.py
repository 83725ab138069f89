"""The benchmarks. `ykui bench` and tests/benchmarks both run the one suite that is defined here."""
