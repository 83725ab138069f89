"""Files that show a run over time: its series as CSV, and a page of charts."""
