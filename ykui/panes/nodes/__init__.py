"""The Nodes tab."""
