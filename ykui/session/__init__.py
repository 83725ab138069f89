"""What runs in the worker thread: it owns the state, and hands frozen frames to the screen. No Textual here."""
