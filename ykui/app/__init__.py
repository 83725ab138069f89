"""The Textual app. It draws frames and sends commands; all state is in the session."""
