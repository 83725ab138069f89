"""Tables of jobs and of nodes: CSV files, workbooks, the output of Slurm's sacct, and the Standard Workload Format.

A file is split into a grid of cells (grids, workbook, swf). Its heading is matched with a --map or a known format
(heading, slurm). The cells are then parsed (sheet, amounts, times), and the rows become apps or nodes (jobs, importer).

Where a cell can be read in two ways, the import stops and says how to choose. It never guesses.
"""
