"""The debugger's worker thread: it owns the run, and answers what the screen asks. Nothing here imports Textual."""
