"""The Apps tab."""
