"""`ykui diff`: what changes between two runs."""
