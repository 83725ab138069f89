"""`ykui run`: a run without the screen, and its summary."""
