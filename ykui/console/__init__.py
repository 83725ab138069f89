"""What all commands share: their options, their output and the progress bar."""
