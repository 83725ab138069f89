"""The figures of a run, and the judge that tests conditions on them."""
