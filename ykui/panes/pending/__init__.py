"""The Pending tab."""
