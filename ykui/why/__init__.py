"""`ykui why`: the simulator's reasons, as sentences."""
