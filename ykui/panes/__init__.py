"""The parts of the screen, one folder for each.

In a pane's folder, `request.py` reads the pane's data from a scene. It runs in the worker thread, and imports no
Textual. `pane.py` draws the data on the pane's widget. `base` and `table` hold what several panes share.
"""
