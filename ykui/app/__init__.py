"""The Textual app. It lays out the panes and turns keys into commands. The state of a run is in its feed."""
