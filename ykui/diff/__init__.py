"""`ykui diff`: what changes between two runs, why, and whether that is acceptable."""
