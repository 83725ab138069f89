"""Reading YAML and JSON as typed values, with errors that name the file, the line and the cause."""
