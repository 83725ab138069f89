"""The worker thread's side of the debugger: it owns the run, and answers what the screen asks. No Textual here."""
