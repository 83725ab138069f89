"""The parts of the main screen. Each draws only its visible lines, and takes users' text as text."""
