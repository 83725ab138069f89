"""What a person touches: the command line, the app, wording, importers and the live-cluster client."""

__version__ = "0.4.1"
