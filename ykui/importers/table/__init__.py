"""Tables of jobs and of nodes, as a spreadsheet saves them. The option --map says what their columns mean.

Where a cell can be read in two ways, the import stops and says how to choose. It never guesses.
"""
