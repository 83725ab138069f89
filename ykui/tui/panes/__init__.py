"""The parts of the screen. Each has a request that reads its data in the worker thread, and a pane that draws it."""
